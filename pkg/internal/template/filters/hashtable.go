package filters

import "slices"

// hashTable is a set of integers that iterates in the order of a Python set with the same history.
// That order is the same on every run, so projects come to rely on it.
type hashTable struct {
	slots        []slot // a power of two of them
	used, filled int    // filled counts the vacated slots too
}

type slot struct {
	number int
	state  slotState
}

type slotState uint8

const (
	slotEmpty slotState = iota
	slotUsed
	slotVacated
)

const smallestTable = 8

func newHashTable() *hashTable {
	return &hashTable{slots: make([]slot, smallestTable)}
}

func hashTableOf(numbers []any) *hashTable {
	t := newHashTable()
	for _, n := range numbers {
		t.add(n.(int))
	}
	return t
}

func (t *hashTable) all(yield func(int) bool) {
	for _, s := range t.slots {
		if s.state == slotUsed && !yield(s.number) {
			return
		}
	}
}

// find returns the slot that holds n, or else the one that it would take.
func (t *hashTable) find(n int) *slot {
	const modulus, neighbours = 1<<61 - 1, 9
	hash := int64(n) % modulus
	if hash == -1 {
		hash = -2
	}
	var vacated *slot
	mask, perturbation := uint64(len(t.slots)-1), uint64(hash)
	for start := perturbation & mask; ; start = (start*5 + 1 + perturbation) & mask {
		run := t.slots[start : start+1]
		if start+neighbours <= mask {
			run = run[:1+neighbours]
		}
		for i := range run {
			switch s := &run[i]; {
			case s.state == slotVacated:
				vacated = s
			case s.state == slotEmpty && vacated != nil:
				return vacated
			case s.state == slotEmpty || s.number == n:
				return s
			}
		}
		perturbation >>= 5
	}
}

func (t *hashTable) has(n int) bool {
	return t.find(n).state == slotUsed
}

// put adds n and reports whether that filled a slot that had never been used.
func (t *hashTable) put(n int) bool {
	s := t.find(n)
	before := s.state
	if before != slotUsed {
		*s = slot{n, slotUsed}
		t.used++
	}
	if before == slotEmpty {
		t.filled++
	}
	return before == slotEmpty
}

func (t *hashTable) add(n int) {
	if t.put(n) && t.isCrowded(0) {
		t.grow()
	}
}

func (t *hashTable) remove(n int) bool {
	s := t.find(n)
	if s.state != slotUsed {
		return false
	}
	s.state = slotVacated
	t.used--
	return true
}

func (t *hashTable) isCrowded(extra int) bool {
	return (t.filled+extra)*5 >= (len(t.slots)-1)*3
}

func (t *hashTable) grow() {
	if t.used > 50_000 {
		t.rebuild(t.used * 2)
	} else {
		t.rebuild(t.used * 4)
	}
}

func (t *hashTable) rebuild(room int) {
	size := smallestTable
	for size <= room {
		size *= 2
	}
	old := *t
	*t = hashTable{slots: make([]slot, size)}
	for n := range old.all {
		t.put(n)
	}
}

func (t *hashTable) merge(other *hashTable) *hashTable {
	if other.used > 0 && t.isCrowded(other.used) {
		t.rebuild((t.used + other.used) * 2)
	}
	if t.filled == 0 && len(t.slots) == len(other.slots) {
		*t = hashTable{slices.Clone(other.slots), other.used, other.filled}
		return t
	}
	for n := range other.all {
		t.put(n)
	}
	return t
}

func (t *hashTable) union(other *hashTable) *hashTable {
	return newHashTable().merge(t).merge(other)
}

func (t *hashTable) where(keep func(int) bool) *hashTable {
	kept := newHashTable()
	for n := range t.all {
		if keep(n) {
			kept.add(n)
		}
	}
	return kept
}

func (t *hashTable) intersection(other *hashTable) *hashTable {
	if other.used > t.used {
		return t.where(other.has)
	}
	return other.where(t.has)
}

func (t *hashTable) difference(other *hashTable) *hashTable {
	if t.used/4 <= other.used {
		return t.where(func(n int) bool { return !other.has(n) })
	}
	rest := newHashTable().merge(t)
	for n := range other.all {
		rest.remove(n)
	}
	if rest.filled-rest.used > (len(rest.slots)-1)/4 {
		rest.grow()
	}
	return rest
}

func (t *hashTable) symmetricDifference(other *hashTable) *hashTable {
	result := newHashTable().merge(other)
	for n := range t.all {
		if !result.remove(n) {
			result.add(n)
		}
	}
	return result
}
