// Package pyvalue has the readings of a value that many of our packages need, and the public package value does not offer.
package pyvalue

import "github.com/fleetpipe/fleetpipe/pkg/value"

// AsList reads an option that takes a list, one item or none. The caller must not change the result.
func AsList(v any) []any {
	if items, isList := value.Items(v); isList || v == nil {
		return items
	}
	return []any{v}
}

// Spread is [AsList] where None is an item like any other.
func Spread(v any) []any {
	if v == nil {
		return []any{nil}
	}
	return AsList(v)
}

// OrNone returns nil in place of a zero, such as empty text.
func OrNone[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

// Strs returns each item of [AsList] as Python prints it, or nil if there are none.
func Strs(v any) (texts []string) {
	for _, item := range AsList(v) {
		texts = append(texts, value.Str(item))
	}
	return texts
}

// Get is dict.get(name, fallback).
func Get(dict *value.Dict, name string, fallback any) any {
	if v, given := dict.Get(name); given {
		return v
	}
	return fallback
}

// Entries returns what convert makes of each key of a dict and its value.
func Entries[T any](dict *value.Dict, convert func(key, v any) T) []T {
	converted := make([]T, dict.Len())
	for i := range converted {
		converted[i] = convert(dict.At(i))
	}
	return converted
}

// Keys is list(dict).
func Keys(dict *value.Dict) []any { return Entries(dict, func(key, _ any) any { return key }) }

// Values is list(dict.values()).
func Values(dict *value.Dict) []any { return Entries(dict, func(_, v any) any { return v }) }

// IsContainer reports whether v is a list, a tuple or a dict.
func IsContainer(v any) bool {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict:
		return true
	}
	return false
}

// ItemsAt returns the items of the list or tuple that a dict has under a name, or nil.
func ItemsAt(dict *value.Dict, name string) []any {
	items, _ := value.Items(value.Field[any](dict, name))
	return items
}

// StrsAt is [Strs] for what a dict has under a name.
func StrsAt(dict *value.Dict, name string) []string {
	return Strs(value.Field[any](dict, name))
}
