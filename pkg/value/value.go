// Package value holds the Python-like values that Ansible's variables are made of, and their JSON.
//
// A value is an `any` that holds one of:
//
//	nil, bool, float64   None, bool, float
//	int, *big.Int        int; a *big.Int only when the number does not fit an int
//	string, Bytes        str, bytes
//	*List, Tuple, *Dict  list, tuple, dict in insertion order
//	Date, DateTime       datetime.date, datetime.datetime
//
// A string is always data. A definition, which is a value as the user wrote it in a trusted file,
// may also hold the leaves *Template, Sealed and Unsafe; only a *Template is ever rendered.
//
// Containers are shared freely between hosts and goroutines, so change only one that you made.
package value

import (
	"math/big"
	"slices"
	"strings"
)

// List is a Python list. It is a pointer so that a template can append to it in place.
type List struct {
	Items []any
}

// NewList returns a list that takes ownership of items.
func NewList(items ...any) *List {
	return &List{Items: items}
}

// ListOf returns a new list with the elements of a typed slice.
func ListOf[T any](elements []T) *List {
	items := make([]any, len(elements))
	for i, element := range elements {
		items[i] = element
	}
	return &List{Items: items}
}

// Tuple is a Python tuple.
type Tuple []any

// Bytes is a Python bytes object.
type Bytes string

// Template is trusted text that holds Jinja. File and Line are zero when its origin is unknown.
type Template struct {
	Source string
	File   string
	Line   int
}

// Sealed is an inline vault value that has not been opened: its whole $ANSIBLE_VAULT envelope.
type Sealed string

// Unsafe is text that its author marked as never to be rendered.
type Unsafe string

// Object is a value of a type from another package, such as a Jinja macro.
type Object interface {
	TypeName() string
	Repr() string
}

// Trusted turns text that the user wrote into a definition: a *Template if it holds Jinja, else the text.
func Trusted(text, file string, line int) any {
	if HoldsJinja(text) {
		return &Template{Source: text, File: file, Line: line}
	}
	return text
}

// HoldsJinja reports whether Ansible would hand text to Jinja.
func HoldsJinja(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") || strings.HasPrefix(text, "#jinja2:")
}

// Int returns n as an int if it fits one, so that each integer has one representation.
func Int(n *big.Int) any {
	if n.IsInt64() && int64(int(n.Int64())) == n.Int64() {
		return int(n.Int64())
	}
	return n
}

// Items returns the elements of a list or tuple.
func Items(v any) ([]any, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// AnyLeaf reports whether match holds for v or for any leaf below it. Keys are not leaves.
func AnyLeaf(v any, match func(leaf any) bool) bool {
	if dict, ok := v.(*Dict); ok {
		return dict != nil && slices.ContainsFunc(dict.entries, func(e entry) bool { return AnyLeaf(e.value, match) })
	}
	if items, ok := Items(v); ok {
		return slices.ContainsFunc(items, func(item any) bool { return AnyLeaf(item, match) })
	}
	return match(v)
}

// MapLeaves returns a deep copy of v in which each leaf is replaced by convert's result.
func MapLeaves(v any, convert func(leaf any) any) any {
	switch v := v.(type) {
	case *Dict:
		clone := v.Clone()
		for i := range clone.entries {
			clone.entries[i].value = MapLeaves(clone.entries[i].value, convert)
		}
		return clone
	case *List:
		return &List{Items: mapItems(v.Items, convert)}
	case Tuple:
		return Tuple(mapItems(v, convert))
	}
	return convert(v)
}

func mapItems(items []any, convert func(any) any) []any {
	mapped := make([]any, len(items))
	for i, item := range items {
		mapped[i] = MapLeaves(item, convert)
	}
	return mapped
}

// NeedsRendering reports whether a definition holds a *Template or a Sealed value.
func NeedsRendering(definition any) bool {
	return AnyLeaf(definition, func(leaf any) bool {
		switch leaf.(type) {
		case *Template, Sealed:
			return true
		}
		return false
	})
}
