package jinja

const (
	// `inventory_hostname in groups.web` for every host would be quadratic without an index.
	indexedFrom  = 64      // items
	indexedAfter = 4       // searches
	maxIndexed   = 1 << 20 // items in all the lists that are remembered
)

// listID names the elements of a list. Nothing changes elements that a search can have seen: see detach.
type listID struct {
	first *any
	size  int
}

type listIndex struct {
	searches  int
	positions map[string]int // nil if the list holds more than text
}

// listIndexes are a session's indexes of the long lists that it has searched.
type listIndexes struct {
	lists map[listID]*listIndex
	items int
}

// position returns where an item first occurs, or -1.
func (s *Session) position(items []any, item any) (int, error) {
	if text, ok := item.(string); ok && len(items) >= indexedFrom {
		if positions := s.indexes.of(items); positions != nil {
			return positions[text] - 1, nil
		}
	}
	for i, element := range items {
		if equal, err := s.equalAt(element, item, 0); equal || err != nil {
			s.steps += i / comparisonsPerStep
			return i, err
		}
	}
	return -1, s.Spend(len(items) / comparisonsPerStep)
}

// of returns the first position of each text, counted from 1, once a list has been searched often.
func (x *listIndexes) of(items []any) map[string]int {
	id := listID{&items[0], len(items)}
	index := x.lists[id]
	if index == nil {
		x.items += len(items)
		if x.lists == nil || x.items > maxIndexed {
			x.lists, x.items = map[listID]*listIndex{}, len(items)
		}
		index = &listIndex{}
		x.lists[id] = index
	}
	index.searches++
	if index.searches == indexedAfter {
		index.positions = textPositions(items)
	}
	return index.positions
}

func textPositions(items []any) map[string]int {
	positions := make(map[string]int, len(items))
	for i := len(items); i > 0; i-- {
		text, ok := items[i-1].(string)
		if !ok {
			return nil
		}
		positions[text] = i
	}
	return positions
}
