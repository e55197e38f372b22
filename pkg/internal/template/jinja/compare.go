package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// unordered is the result of comparing with NaN, for which no ordering holds.
const unordered = 2

// Equal is Python's a == b. It renders no more than it has to.
func (s *Session) Equal(a, b any) (bool, error) {
	return s.equalAt(a, b, 0)
}

func (s *Session) equalAt(a, b any, depth int) (bool, error) {
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			return x == y, nil
		}
	}
	a, b, err := s.operands(a, b, depth)
	if err != nil {
		return false, err
	}
	if err := cmp.Or(RefuseForeign(a), RefuseForeign(b)); err != nil && a != nil && b != nil {
		return false, err
	}
	if IsMapping(a) && IsMapping(b) {
		return s.equalMappings(a, b, depth)
	}
	if x, y, ok := sameKindOfSequence(a, b); ok {
		if len(x) != len(y) {
			return false, nil
		}
		i, err := s.firstDifference(x, y, depth)
		return i == len(x), err
	}
	if x, ok := a.(Range); ok {
		y, ok := b.(Range)
		n := x.Len()
		return ok && n == y.Len() && (n == 0 || x.Start == y.Start && (n == 1 || x.Step == y.Step)), nil
	}
	return value.Equal(a, b), nil
}

// operands resolves two values that are about to be looked at.
func (s *Session) operands(a, b any, depth int) (x, y any, err error) {
	if err = checkNesting(depth); err != nil {
		return nil, nil, err
	}
	if x, err = s.prepare(Lazy, DropsSeals, a); err != nil {
		return nil, nil, err
	}
	y, err = s.prepare(Lazy, DropsSeals, b)
	return x, y, err
}

func sameKindOfSequence(a, b any) (x, y []any, ok bool) {
	_, tupleA := a.(value.Tuple)
	_, tupleB := b.(value.Tuple)
	x, sequenceA := value.Items(a)
	y, sequenceB := value.Items(b)
	return x, y, sequenceA && sequenceB && tupleA == tupleB
}

// firstDifference returns how many leading elements are equal.
func (s *Session) firstDifference(a, b []any, depth int) (int, error) {
	common := min(len(a), len(b))
	for i := range common {
		if equal, err := s.equalAt(a[i], b[i], depth+1); !equal || err != nil {
			return i, err
		}
	}
	return common, s.Spend(common)
}

func (s *Session) equalMappings(a, b any, depth int) (bool, error) {
	if vars, ok := a.(*Vars); ok && b == any(vars) {
		return true, nil
	}
	x, _ := s.Mapping(a)
	y, _ := s.Mapping(b)
	if x.Len() != y.Len() {
		return false, nil
	}
	for key, element := range x.Pairs() {
		other, ok := y.Lookup(key)
		if !ok {
			return false, nil
		}
		if equal, err := s.equalAt(element, other, depth+1); !equal || err != nil {
			return false, err
		}
	}
	return true, s.Spend(x.Len())
}

func (s *Session) order(a, b any) (int, error) {
	a, err := s.force(a, forStr)
	if err != nil {
		return 0, err
	}
	if b, err = s.force(b, forStr); err != nil {
		return 0, err
	}
	return order(a, b)
}

// Compare orders two plain values as Python does, giving -1, 0 or +1. NaN counts as equal to every number.
func Compare(a, b any) (int, error) {
	result, err := order(a, b)
	return result % unordered, err
}

// OrderOfKeys returns the positions of some plain keys, stably sorted as Python orders the keys.
func OrderOfKeys(keys []any, descending bool) (order []int, failure error) {
	order = make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) (result int) {
		if failure == nil {
			result, failure = Compare(keys[i], keys[j])
		}
		if descending {
			return -result
		}
		return result
	})
	return order, failure
}

// InOrder returns the items at some positions.
func InOrder(items []any, order []int) *value.List {
	return value.NewList(each.Map(order, func(position int) any { return items[position] })...)
}

// SortedBy sorts items by the keys at the same positions.
func SortedBy(items, keys []any, descending bool) (*value.List, error) {
	order, err := OrderOfKeys(keys, descending)
	return InOrder(items, order), err
}

// ExtremeBy returns the first item with the greatest key, or with the least if side is negative, or nil without keys.
// Sorting would give another item than Python's max and min where a key is NaN.
func ExtremeBy(items, keys []any, side int) (any, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	best := 0
	for i := 1; i < len(keys); i++ {
		result, err := Compare(keys[i], keys[best])
		if err != nil {
			return nil, err
		}
		if result*side > 0 {
			best = i
		}
	}
	return items[best], nil
}

func order(a, b any) (int, error) {
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			return strings.Compare(x, y), nil
		}
	case value.Bytes:
		if y, ok := b.(value.Bytes); ok {
			return cmp.Compare(x, y), nil
		}
	case value.Date:
		if y, ok := b.(value.Date); ok {
			return x.Compare(y.Time), nil
		}
	case value.DateTime:
		if y, ok := b.(value.DateTime); ok && x.Zoned == y.Zoned {
			return x.Compare(y.Time), nil
		}
	case TimeDelta:
		if y, ok := b.(TimeDelta); ok {
			return cmp.Compare(x.Micros, y.Micros), nil
		}
	}
	if isNumber(a) && isNumber(b) {
		return orderNumbers(a, b), nil
	}
	if x, y, ok := sameKindOfSequence(a, b); ok {
		return orderSequences(x, y)
	}
	return 0, TypeErrorf("cannot order %s and %s", value.TypeName(a), value.TypeName(b))
}

func orderSequences(a, b []any) (int, error) {
	for i := range min(len(a), len(b)) {
		if !value.Equal(a[i], b[i]) {
			return order(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}

func isNumber(v any) bool {
	switch v.(type) {
	case int, float64, bool, *big.Int:
		return true
	}
	return false
}

func orderNumbers(a, b any) int {
	if x, ok := a.(int); ok {
		if y, ok := b.(int); ok {
			return cmp.Compare(x, y)
		}
	}
	x, _ := AsFloat(a)
	y, _ := AsFloat(b)
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return unordered
	case x != y:
		return cmp.Compare(x, y)
	}
	return exactly(a).Cmp(exactly(b))
}

func exactly(number any) *big.Float {
	if n, ok := AsBig(number); ok {
		return new(big.Float).SetInt(n)
	}
	f, _ := AsFloat(number)
	return big.NewFloat(f)
}

// Contains is Python's `item in container`.
func (s *Session) Contains(container, item any) (bool, error) {
	container, err := s.prepare(Lazy, DropsSeals, container)
	if err != nil || isEmptySequence(container) {
		return false, err // nothing is compared, so the item may be undefined
	}
	if item, err = s.prepare(Lazy, DropsSeals, item); err != nil {
		return false, err
	}
	switch container := container.(type) {
	case string:
		part, ok := item.(string)
		if !ok {
			return false, TypeErrorf("cannot look for %s in text", value.TypeName(item))
		}
		return strings.Contains(container, part), s.spendText(len(container))
	case value.Bytes:
		if part, ok := item.(value.Bytes); ok {
			return strings.Contains(string(container), string(part)), s.spendText(len(container))
		}
	case *value.Dict:
		key, err := s.dictKey(item)
		if err != nil {
			return false, err
		}
		_, found := container.Lookup(key)
		return found, nil
	case *Vars:
		name, ok := item.(string)
		return ok && container.Has(name), nil
	case Range:
		if n, ok := AsInt(item); ok {
			return container.contains(n), nil
		}
	}
	items, err := s.Elements(container)
	if err != nil {
		return false, err
	}
	i, err := s.position(items, item)
	return i >= 0, err
}

func isEmptySequence(v any) bool {
	if numbers, ok := v.(Range); ok {
		return numbers.Len() == 0
	}
	items, ok := value.Items(v)
	return ok && len(items) == 0
}
