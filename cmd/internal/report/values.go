package report

import (
	"maps"
	"math/big"
	"slices"

	"github.com/flosch/pongo2/v6"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// list and dict are the containers that pongo2 can walk. They print as JSON.
type (
	list []any
	dict map[string]any
)

func (l list) String() string { return asJSON(l, "") }
func (d dict) String() string { return asJSON(d, "") }

// PlainLeaf returns what a leaf that JSON lacks, such as a date, would be read back as.
func PlainLeaf(leaf any) any {
	text, err := value.AppendJSON(nil, leaf)
	if err != nil {
		return value.Str(leaf)
	}
	plain, _ := value.ParseJSON(string(text))
	return plain
}

func convert(v any) any {
	switch v := v.(type) {
	case nil, bool, int, float64, string, *big.Int:
		return v
	case *value.Dict:
		fields := make(dict, v.Len())
		for name, item := range v.All() {
			fields[name] = convert(item)
		}
		return fields
	}
	items, ok := value.Items(v)
	if !ok {
		return convert(PlainLeaf(v))
	}
	return list(each.Map(items, convert))
}

// restore is the inverse of convert, with keys in sorted order.
func restore(v any) any {
	switch v := v.(type) {
	case dict:
		fields := value.NewDict(len(v))
		for _, name := range slices.Sorted(maps.Keys(v)) {
			fields.Set(name, restore(v[name]))
		}
		return fields
	case list:
		return value.NewList(each.Map(v, restore)...)
	case []string:
		return value.ListOf(v)
	}
	return v
}

func asJSON(v any, indent string) string {
	style := value.JSONStyle{ItemSeparator: ", ", KeySeparator: ": "}
	if indent != "" {
		style = value.JSONStyle{Multiline: true, Indent: indent, KeySeparator: ": "}
	}
	return JSON(restore(v), style)
}

// JSON returns a value as JSON for people to read, or in Python's spelling if JSON cannot hold it.
func JSON(v any, style value.JSONStyle) string {
	text, err := style.Append(nil, v)
	if err != nil {
		return value.Repr(v)
	}
	return string(text)
}

// show turns a value into the text that it prints as, which pongo2 then escapes like any other.
func show(v *pongo2.Value) *pongo2.Value {
	switch held := v.Interface().(type) {
	case string:
		return v // it may be marked as safe
	case float64:
		return pongo2.AsValue(value.Repr(held))
	case []string:
		return pongo2.AsValue(asJSON(held, ""))
	}
	return pongo2.AsValue(v.String())
}

func sortedKeys(v *pongo2.Value) *pongo2.Value {
	if fields, ok := v.Interface().(dict); ok {
		return pongo2.AsValue(slices.Sorted(maps.Keys(fields)))
	}
	return v
}
