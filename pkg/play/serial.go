package play

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// split cuts hosts into batches of the given sizes, of which the last repeats.
func split(hosts, sizes []string) (batches [][]string, err error) {
	for i, rest := 0, hosts; len(rest) > 0; i++ {
		n := len(rest)
		if len(sizes) > 0 {
			if n, err = batchSize(sizes[min(i, len(sizes)-1)], len(hosts)); err != nil {
				return nil, err
			}
		}
		if n <= 0 || n > len(rest) {
			n = len(rest)
		}
		batches, rest = append(batches, rest[:n]), rest[n:]
	}
	return batches, nil
}

func batchSize(size string, total int) (int, error) {
	digits, isShare := strings.CutSuffix(strings.TrimSpace(size), "%")
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.Abs(n) > math.MaxInt32 || math.IsNaN(n) {
		return 0, fmt.Errorf("%q is neither a number nor a percentage", size)
	}
	if isShare {
		return max(int(n/100*float64(total)), 1), nil
	}
	return int(n), nil
}
