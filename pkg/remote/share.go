package remote

import (
	"fmt"
	"strconv"
	"strings"
)

// Share is a number of hosts, given as N or as N% of them. The zero Share is one that was not given.
type Share struct {
	amount    int
	isPercent bool
	isGiven   bool
}

// UnmarshalText reads N or N%.
func (s *Share) UnmarshalText(text []byte) error {
	digits, isPercent := strings.CutSuffix(string(text), "%")
	amount, err := strconv.Atoi(digits)
	if err != nil || amount < 0 || isPercent && amount > 100 {
		return fmt.Errorf("want a number of hosts, or a percentage up to 100%%, not %q", text)
	}
	*s = Share{amount, isPercent, true}
	return nil
}

// MarshalText writes what UnmarshalText reads, or nothing.
func (s Share) MarshalText() ([]byte, error) {
	switch {
	case !s.isGiven:
		return nil, nil
	case s.isPercent:
		return fmt.Appendf(nil, "%d%%", s.amount), nil
	}
	return fmt.Appendf(nil, "%d", s.amount), nil
}

// of returns the share of total, rounded down.
func (s Share) of(total int) int {
	if s.isPercent {
		return total * s.amount / 100
	}
	return s.amount
}

// IsExceededBy reports whether failures have passed the share: N in all, or N% of a batch.
func (s Share) IsExceededBy(inAll, inBatch, batchSize int) bool {
	if s.isPercent {
		return inBatch > s.of(batchSize)
	}
	return s.isGiven && inAll > s.amount
}
