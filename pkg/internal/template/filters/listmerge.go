package filters

import (
	"cmp"
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// listMergeFilters are the filters of community.general that make one list of several.
func listMergeFilters() table {
	return table{
		"lists_union":                foldFilter(union),
		"lists_intersect":            foldFilter(intersection),
		"lists_difference":           foldFilter(difference),
		"lists_symmetric_difference": foldFilter(symmetricDifference),
		"lists_mergeby":              strict("* **", mergeListsBy),
	}
}

func foldFilter(fold func(a, b []any) []any) *jinja.Function {
	return strict("* **", func(c *jinja.Call, in any) (any, error) {
		lists, err := allLists(c, in, "flatten")
		if err == nil && value.Truthy(pyvalue.Get(c.Keywords, "flatten", false)) {
			lists, err = each.Try(slices.Concat(lists...), c.Items)
		}
		if len(lists) == 0 {
			return value.NewList(), err
		}
		result := slices.Clone(lists[0])
		for _, list := range lists[1:] {
			result = fold(result, list)
		}
		return value.NewList(result...), nil
	})
}

func mergeListsBy(c *jinja.Call, in any) (any, error) {
	m, err := newMerger(c)
	if err != nil || len(c.Rest) == 0 || !is[string](c.Rest[len(c.Rest)-1]) {
		return nil, cmp.Or(err, errors.New("the last argument must name the key to merge by"))
	}
	lists, err := listsAmong(append([]any{in}, c.Rest[:len(c.Rest)-1]...))
	if len(lists) == 0 {
		return value.NewList(), err
	}
	result := lists[len(lists)-1]
	for _, lower := range slices.Backward(lists[:len(lists)-1]) {
		if result, err = m.mergeBy(c.Rest[len(c.Rest)-1].(string), slices.Concat(lower, result)); err != nil {
			return nil, err
		}
	}
	return value.ListOf(result), nil
}

// listsAmong takes each term as a list, or as a list of lists.
func listsAmong(terms []any) (lists [][]any, err error) {
	for _, term := range terms {
		items, ok := value.Items(term)
		switch {
		case !ok:
			return nil, wrongType("lists", term)
		case slices.ContainsFunc(items, func(item any) bool { return !is[*value.List](item) }):
			lists = append(lists, items)
		default:
			for _, item := range items {
				lists = append(lists, item.(*value.List).Items)
			}
		}
	}
	return lists, nil
}

// mergeBy merges the dicts that agree on a key, drops those that lack it, and sorts by it.
func (m merger) mergeBy(key string, items []any) ([]any, error) {
	var groups value.Dict
	for _, item := range items {
		dict, ok := item.(*value.Dict)
		if !ok {
			return nil, wrongType("lists of dicts", item)
		}
		id, found := dict.Get(key)
		if !found {
			continue
		}
		earlier, _ := groups.Lookup(id)
		low, _ := earlier.(*value.Dict)
		both, err := m.merge(low, dict)
		if err != nil {
			return nil, err
		}
		result := low.Clone() // keeps the earlier order even when the two are equal
		result.Update(both)
		groups.Store(id, result)
	}
	sorted, err := jinja.SortedBy(pyvalue.Values(&groups), pyvalue.Keys(&groups), false)
	return sorted.Items, err
}
