package report

import (
	"errors"
	"slices"
	"strings"

	"github.com/flosch/pongo2/v6"
)

func registerFilters() error {
	return errors.Join(
		// pongo2 notices `safe` only as the outermost filter of {{ }}, where show now stands.
		pongo2.ReplaceFilter("safe", func(in, _ *pongo2.Value) (*pongo2.Value, *pongo2.Error) {
			return pongo2.AsSafeValue(show(in).String()), nil
		}),
		pongo2.ReplaceFilter("join", joinFilter),
		pongo2.RegisterFilter("group", groupFilter),
		pongo2.RegisterFilter("without", withoutFilter),
		pongo2.RegisterFilter("list", listFilter),
		pongo2.RegisterFilter("json", func(in, indent *pongo2.Value) (*pongo2.Value, *pongo2.Error) {
			return pongo2.AsValue(asJSON(in.Interface(), strings.Repeat(" ", min(max(indent.Integer(), 0), 8)))), nil
		}),
	)
}

func joinFilter(in, separator *pongo2.Value) (*pongo2.Value, *pongo2.Error) {
	if in = sortedKeys(in); !in.CanSlice() {
		return in, nil
	}
	parts := make([]string, in.Len())
	for i := range parts {
		parts[i] = show(in.Index(i)).String()
	}
	return pongo2.AsValue(strings.Join(parts, separator.String())), nil
}

// groupFilter sorts a list of dicts into a dict of lists, by the value of one field.
func groupFilter(in, field *pongo2.Value) (*pongo2.Value, *pongo2.Error) {
	groups := dict{}
	items, _ := in.Interface().(list)
	for _, item := range items {
		fields, _ := item.(dict)
		name := show(pongo2.AsValue(fields[field.String()])).String()
		members, _ := groups[name].(list)
		groups[name] = append(members, item)
	}
	return pongo2.AsValue(groups), nil
}

// withoutFilter keeps those of a list of dicts that lack a field.
func withoutFilter(in, field *pongo2.Value) (*pongo2.Value, *pongo2.Error) {
	items, _ := in.Interface().(list)
	return pongo2.AsValue(slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		fields, _ := item.(dict)
		_, has := fields[field.String()]
		return has
	})), nil
}

// listFilter serves fields such as a result's diff, which hold nothing, one thing or a list.
func listFilter(in, _ *pongo2.Value) (*pongo2.Value, *pongo2.Error) {
	if _, isList := in.Interface().(list); isList || in.IsNil() {
		return in, nil
	}
	return pongo2.AsValue(list{in.Interface()}), nil
}
