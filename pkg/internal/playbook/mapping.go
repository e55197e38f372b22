package playbook

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// mapping is a play, a role entry, a block, a task or their options, with its place in a file.
type mapping struct {
	*value.Dict
	document *yaml11.Document // nil for one that the loader made up
	place    diag.Place
}

// at returns the place of a key.
func (m mapping) at(key string) diag.Place {
	if line := m.document.KeyLine(m.Dict, key); line > 0 {
		return diag.Place{File: m.place.File, Line: line}
	}
	return m.place
}

// field returns what a key holds, or nil.
func (m mapping) field(key string) any {
	return value.Field[any](m.Dict, key)
}

// child returns the mapping under a key, which is empty if the key is absent or null.
func (m mapping) child(key string) (mapping, error) {
	v := m.field(key)
	dict, isDict := v.(*value.Dict)
	if !isDict && v != nil {
		return mapping{}, m.at(key).Errorf("%s must be a mapping, not %s", key, describe(v))
	}
	return mapping{dict, m.document, m.at(key)}, nil
}

// only refuses every key but the given options.
func (m mapping) only(owner string, options []string) error {
	for key := range m.All() {
		if !slices.Contains(options, key) {
			return diag.WithHint(m.at(key).Errorf("%s has no option %q", owner, key), spell.Suggest(key, options))
		}
	}
	return nil
}

// vars returns the layer of the vars keyword, or nil.
func (m mapping) vars() (*scope.Layer, error) {
	vars, err := m.child("vars")
	for key := range vars.Pairs() {
		if name, isText := key.(string); !isText || !scope.IsVariableName(name) {
			err := vars.place.Errorf("%s cannot be the name of a variable", value.Repr(key))
			return nil, diag.WithHint(err, "use letters, digits and _, and start with no digit")
		}
	}
	return scope.LayerOf(m.document, vars.Dict), err
}

// items returns a keyword's items. A single value counts as a list of one.
func (m mapping) items(key string) []Setting {
	v := m.field(key)
	if _, isList := v.(*value.List); v != nil && !isList {
		return []Setting{{v, m.at(key)}}
	}
	return itemsOf(m.document, v)
}

// itemsOf returns nothing for a value that is no list.
func itemsOf(document *yaml11.Document, v any) []Setting {
	list, isList := v.(*value.List)
	if !isList {
		return nil
	}
	items := make([]Setting, len(list.Items))
	for i, element := range list.Items {
		items[i] = Setting{element, diag.Place{File: document.File, Line: document.ItemLine(list, i)}}
	}
	return items
}

func isText(v any) bool {
	switch v.(type) {
	case string, *value.Template, value.Unsafe, value.Sealed:
		return true
	}
	return false
}

func describe(v any) string {
	switch v.(type) {
	case *value.Template:
		return "a template"
	case string, value.Unsafe, value.Sealed:
		return "text"
	case *value.Dict:
		return "a mapping"
	case *value.List:
		return "a list"
	case nil:
		return "null"
	}
	return "a value of type " + value.TypeName(v)
}
