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

// assignments lets go of what a long set_fact loop has set and then replaced. A loop that builds a list or dict
// item by item would otherwise hold every stage of it.
type assignments struct {
	registered bool // so that every stage can be read later
	items      int
	last       *Result
	entries    int
}

// add takes an item's result. Those before it must have been reported.
func (a *assignments) add(item *Result) error {
	assigned := item.assigned()
	if assigned == nil {
		return nil
	}
	if a.items > wholeItems && !a.registered && item.replaces(a.last) {
		a.entries -= entriesOf(a.last.assigned())
		a.last.Result = a.last.Result.Filter(func(name string, _ any) bool { return name != "ansible_facts" })
		a.last.updates, a.last.args = nil, nil
	}
	a.items, a.last, a.entries = a.items+1, item, a.entries+entriesOf(assigned)
	if a.entries > maxKeptEntries {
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
