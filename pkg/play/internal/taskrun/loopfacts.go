package taskrun

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// wholeItems is how many items of a loop keep their results whole, whatever follows.
	wholeItems = 500
	// maxKeptEntries bounds the entries of the lists and dicts that a loop's items have set and keep.
	maxKeptEntries = 5_000_000
)

// loopFacts lets go of what a long set_fact loop has set and then replaced. A loop that builds a list or dict
// item by item would otherwise hold every stage of it.
type loopFacts struct {
	registered bool // so that every stage can be read later
	items      int
	last       *Result
	entries    int
}

// add takes an item's result. Those before it must have been reported.
func (f *loopFacts) add(item *Result) error {
	assigned := item.assigned()
	if assigned == nil {
		return nil
	}
	if f.items > wholeItems && !f.registered && item.replaces(f.last) {
		f.entries -= entriesOf(f.last.assigned())
		f.last.Result = f.last.Result.Filter(func(name string, _ any) bool { return name != "ansible_facts" })
		f.last.updates, f.last.args = nil, nil
	}
	f.items, f.last, f.entries = f.items+1, item, f.entries+entriesOf(assigned)
	if f.entries > maxKeptEntries {
		return diag.WithHint(fmt.Errorf("what this loop has set holds more entries than the limit of %d", maxKeptEntries),
			"register and cacheable keep the value of every item; leave them out, or build the value in one expression")
	}
	return nil
}

func (r *Result) assigned() *value.Dict {
	if len(r.updates) == 0 {
		return nil
	}
	return r.updates[0].assigned
}

// replaces reports whether r undoes all that an earlier item of its loop has set.
func (r *Result) replaces(earlier *Result) bool {
	before := earlier.updates[0]
	for name := range before.assigned.All() {
		if !r.assigned().Has(name) {
			return false
		}
	}
	return before.facts == nil && before.host == r.updates[0].host
}

func entriesOf(variables *value.Dict) (n int) {
	for _, v := range variables.All() {
		switch v := v.(type) {
		case *value.List:
			n += len(v.Items)
		case *value.Dict:
			n += v.Len()
		}
	}
	return n
}
