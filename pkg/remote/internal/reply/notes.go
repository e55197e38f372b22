package reply

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// notes are a result's warnings, deprecations and exception. Since ansible-core 2.19 a module
// wraps each in an object with an "event"; older ones give plain text and dicts.
type notes struct {
	warnings     value.Dict // as a set that keeps order
	deprecations value.Dict // by their repr
	cause        string     // of the exception
}

// takeNotes removes the notes from a result.
func takeNotes(result *value.Dict) *notes {
	n := &notes{}
	for _, warning := range takeList(result, "warnings") {
		n.warn(message(warning))
	}
	for _, deprecation := range takeList(result, "deprecations") {
		plain := plainDeprecation(deprecation)
		n.deprecations.Set(value.Repr(plain), plain)
	}
	if exception, _ := result.Get("exception"); value.Truthy(exception) {
		if _, wrapped := exception.(*value.Dict); wrapped {
			n.cause = message(exception)
		}
		result.Set("exception", phrase.NoTraceback)
	} else {
		result.Delete("exception")
	}
	return n
}

func takeList(result *value.Dict, name string) []any {
	v, _ := result.Get(name)
	result.Delete(name)
	if !value.Truthy(v) {
		return nil
	}
	return pyvalue.AsList(v)
}

func (n *notes) warn(text string) {
	n.warnings.Set(text, nil)
}

func (n *notes) addTo(result *value.Dict) {
	if n.warnings.Len() > 0 {
		result.Set("warnings", value.ListOf(n.warnings.Names()))
	}
	if n.deprecations.Len() > 0 {
		result.Set("deprecations", value.NewList(pyvalue.Values(&n.deprecations)...))
	}
}

// message returns a note's text, followed by the causes that add something to it.
func message(note any) string {
	wrapper, _ := note.(*value.Dict)
	event := value.Field[*value.Dict](wrapper, "event")
	switch {
	case event == nil && wrapper.Has("msg"):
		return value.Field[string](wrapper, "msg")
	case event == nil:
		return value.Str(note)
	}
	text := value.Field[string](event, "msg")
	chain := value.Field[*value.Dict](event, "chain")
	if !value.Field[bool](chain, "follow") {
		return text
	}
	cause := message(chain)
	if strings.HasSuffix(text, cause) {
		return text
	}
	return strings.TrimRight(text, ". ") + ": " + cause
}

func plainDeprecation(note any) *value.Dict {
	given, _ := note.(*value.Dict)
	var collection, deprecator any
	if source := value.Field[*value.Dict](given, "deprecator"); source != nil {
		name := value.Field[string](source, "resolved_name")
		kind, _ := source.Get("type")
		parts := strings.SplitN(name, ".", 3)
		collection = strings.Join(parts[:min(2, len(parts))], ".")
		deprecator = value.DictOf("resolved_name", name, "type", plainEnum(kind))
	} else if name := value.Field[string](given, "collection_name"); name != "" {
		collection, deprecator = name, value.DictOf("resolved_name", name, "type", nil)
	}
	plain := value.DictOf("msg", message(note), "collection_name", collection)
	if date, _ := given.Get("date"); date != nil {
		plain.Set("date", date)
	} else {
		plain.Set("version", value.Field[any](given, "version"))
	}
	plain.Set("deprecator", deprecator)
	return plain
}

func plainEnum(v any) any {
	if wrapper, ok := v.(*value.Dict); ok {
		v, _ = wrapper.Get("value")
	}
	return v
}
