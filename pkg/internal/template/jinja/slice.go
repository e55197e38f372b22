package jinja

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Range is a Python range.
type Range struct {
	Start, Stop, Step int
}

// Len returns how many numbers the range holds.
func (r Range) Len() int {
	var span, stride uint
	switch {
	case r.Step > 0 && r.Start < r.Stop:
		span, stride = uint(r.Stop-r.Start), uint(r.Step)
	case r.Step < 0 && r.Start > r.Stop:
		span, stride = uint(r.Start-r.Stop), uint(-r.Step)
	default:
		return 0
	}
	return int(min((span-1)/stride+1, math.MaxInt))
}

func (r Range) at(i int) int { return r.Start + i*r.Step }

func (r Range) contains(n int) bool {
	before := Range{r.Start, n, r.Step}.Len()
	return before < r.Len() && r.at(before) == n
}

// TypeName implements value.Object.
func (Range) TypeName() string { return "range" }

// Repr implements value.Object.
func (r Range) Repr() string {
	if r.Step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.Start, r.Stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.Start, r.Stop, r.Step)
}

func (r Range) attribute(_ *Session, name string) (any, bool, error) {
	n, ok := map[string]int{"start": r.Start, "stop": r.Stop, "step": r.Step}[name]
	return n, ok, nil
}

// slice is v[start:stop:step].
func (s *Session) slice(v, start, stop, step any) (any, error) {
	size, err := Len(v)
	if _, isLoop := v.(*loop); err != nil || isLoop || IsMapping(v) {
		return nil, TypeErrorf("cannot slice %s", value.TypeName(v))
	}
	picked, err := slicePositions(size, start, stop, step)
	if err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case Range:
		return Range{v.at(picked.Start), v.at(picked.Stop), v.Step * picked.Step}, nil
	case string:
		if picked.Step == 1 {
			return substring(v, picked.Start, picked.Stop), s.spendText(len(v))
		}
		return strings.Join(pick(characters(v), picked), ""), s.Spend(len(v))
	case value.Bytes:
		return value.Bytes(pick([]byte(v), picked)), s.spendText(len(v))
	}
	items, _ := value.Items(v)
	return sequenceLike(v, s.untie(pick(items, picked))), s.Spend(picked.Len())
}

// Slice is items[start:stop:step], where each bound is an integer or nil.
func Slice(items []any, start, stop, step any) ([]any, error) {
	positions, err := slicePositions(len(items), start, stop, step)
	return pick(items, positions), err
}

func pick[T any](all []T, positions Range) []T {
	picked := make([]T, positions.Len())
	for i := range picked {
		picked[i] = all[positions.at(i)]
	}
	return picked
}

// slicePositions returns the positions that a slice takes from a sequence of a size.
func slicePositions(size int, start, stop, step any) (Range, error) {
	stride, err := sliceIndex(step, 1)
	if err != nil {
		return Range{}, err
	}
	if stride == 0 {
		return Range{}, errors.New("the step of a slice cannot be zero")
	}
	positions, low, high := Range{0, size, stride}, 0, size
	if stride < 0 {
		positions, low, high = Range{size - 1, -1, stride}, -1, size-1
	}
	place := func(bound any, position *int) error {
		if bound == nil {
			return nil
		}
		i, err := sliceIndex(bound, 0)
		if i < 0 {
			i += size
		}
		*position = min(max(i, low), high)
		return err
	}
	if err := place(start, &positions.Start); err != nil {
		return Range{}, err
	}
	err = place(stop, &positions.Stop)
	return positions, err
}

func sliceIndex(v any, fallback int) (int, error) {
	switch v := v.(type) {
	case nil:
		return fallback, nil
	case *big.Int:
		return v.Sign() * math.MaxInt, nil
	case *Undefined:
		return 0, v
	}
	if i, ok := AsInt(v); ok {
		return i, nil
	}
	return 0, TypeErrorf("a position must be an integer, not %s", value.TypeName(v))
}
