package each_test

import (
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/each"
)

// Callers rely on which empty results are nil, since JSON tells the two apart.
func TestResults(t *testing.T) {
	isLong := func(word string) bool { return len(word) > 1 }
	for name, c := range map[string]struct{ got, want any }{
		"Map":              {each.Map([]int{1, 2}, strconv.Itoa), []string{"1", "2"}},
		"Map of none":      {each.Map(nil, strconv.Itoa), []string{}},
		"Concat":           {each.Concat([]string{"a b", "", "c"}, strings.Fields), []string{"a", "b", "c"}},
		"Concat of none":   {each.Concat([]string{""}, strings.Fields), []string(nil)},
		"Where":            {each.Where([]string{"a", "bb"}, isLong), []string{"bb"}},
		"Where of none":    {each.Where([]string{"a"}, isLong), []string(nil)},
		"Distinct":         {each.Distinct([]int{2, 1, 2, 3, 1}), []int{2, 1, 3}},
		"Distinct of none": {each.Distinct([]int{}), []int(nil)},
		"Set":              {each.Set([]int{1, 1}), map[int]bool{1: true}},
		"Set of none":      {each.Set([]int{}), map[int]bool(nil)},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s gave %#v, want %#v", name, c.got, c.want)
		}
	}
}

func TestAFailureEndsTheLoop(t *testing.T) {
	var asked []string
	numbers, err := each.TryConcat([]string{"1", "x", "3"}, func(word string) ([]int, error) {
		asked = append(asked, word)
		n, err := strconv.Atoi(word)
		return []int{n}, err
	})
	if numbers != nil || err == nil || len(asked) != 2 {
		t.Errorf("got %v and %v after asking about %q", numbers, err, asked)
	}
}

func TestParallelKeepsTheOrderOfResultsAndErrors(t *testing.T) {
	numbers := make([]int, 1000)
	for i := range numbers {
		numbers[i] = i
	}
	words := each.Map(numbers, strconv.Itoa)
	if got, err := each.Parallel(words, strconv.Atoi); err != nil || !reflect.DeepEqual(got, numbers) {
		t.Errorf("got %v and %v", got, err)
	}
	words[500], words[501] = "earlier", "later"
	if _, err := each.Parallel(words, strconv.Atoi); err == nil || !strings.Contains(err.Error(), "earlier") {
		t.Errorf("got the error %v, want that of the earlier word", err)
	}
}
