package filters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// merger holds combine's options.
type merger struct {
	recursive bool
	lists     string
}

func newMerger(c *jinja.Call) (merger, error) {
	err := onlyKeywords(c, "recursive", "list_merge")
	return merger{value.Truthy(pyvalue.Get(c.Keywords, "recursive", false)), value.Str(pyvalue.Get(c.Keywords, "list_merge", "replace"))}, err
}

func combine(c *jinja.Call, in any) (any, error) {
	m, err1 := newMerger(c)
	dicts, err2 := appendFlat(nil, append([]any{in}, c.Rest...), 1, true)
	if err := cmp.Or(err1, err2); err != nil || len(dicts) == 0 {
		return value.NewDict(0), err
	}
	// From the last to the first, which matters for how lists merge.
	result := dicts[len(dicts)-1]
	for _, next := range slices.Backward(dicts[:len(dicts)-1]) {
		low, ok1 := next.(*value.Dict)
		high, ok2 := result.(*value.Dict)
		if !ok1 || !ok2 {
			return nil, fmt.Errorf("want two dicts, not %s and %s", value.TypeName(next), value.TypeName(result))
		}
		var err error
		if result, err = m.merge(low, high); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (m merger) merge(low, high *value.Dict) (*value.Dict, error) {
	if !slices.Contains([]string{"replace", "keep", "append", "prepend", "append_rp", "prepend_rp"}, m.lists) {
		return nil, errors.New("list_merge must be replace, keep, append, prepend, append_rp or prepend_rp")
	}
	if low.Len() == 0 || low.Len() == high.Len() && value.Equal(jinja.Plain(low), jinja.Plain(high)) {
		return high.Clone(), nil
	}
	result := low.Clone()
	for key, v := range high.Pairs() {
		old, _ := low.Lookup(key)
		v, err := m.mergeValues(old, v)
		if err != nil {
			return nil, err
		}
		result.Store(key, v)
	}
	return result, nil
}

func (m merger) mergeValues(low, high any) (any, error) {
	switch high := high.(type) {
	case *value.Dict:
		if low, ok := low.(*value.Dict); ok && m.recursive {
			return m.merge(low, high)
		}
	case *value.List:
		if low, ok := low.(*value.List); ok && m.lists != "replace" {
			return m.mergeLists(low.Items, high.Items), jinja.CheckItems(len(low.Items) + len(high.Items))
		}
	}
	return high, nil
}

func (m merger) mergeLists(low, high []any) *value.List {
	side, removePresent := strings.CutSuffix(m.lists, "_rp")
	if removePresent {
		plain, _ := value.Items(jinja.Plain(value.Tuple(high)))
		present := setOf(plain)
		low = each.Where(low, func(item any) bool { return !present.has(jinja.Plain(item)) })
	}
	switch side {
	case "append":
		return value.NewList(slices.Concat(low, high)...)
	case "prepend":
		return value.NewList(slices.Concat(high, low)...)
	}
	return value.ListOf(low)
}
