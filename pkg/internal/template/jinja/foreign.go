package jinja

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// This file is what a plugin in another process needs: to read variables as they are defined, and to give objects.

// Foreign is an object of a plugin's that is not data, such as an ipaddress.IPv4Network. A template can print it,
// test it, read from it, call it and hand it to a plugin. Any other use is an error.
type Foreign struct {
	Type, Text, Shown string // its type's name, str and repr
	IsTrue            bool
	Tuple             value.Tuple // its items, if it is a named tuple
	Fields            *value.Dict // and those by name
	// State is the plugin's, and Use has the plugin apply "getattr", "getitem", "call" or "list" to the object.
	State string
	Use   func(s *Session, operation string, args []any, keywords *value.Dict) (any, error)
}

// TypeName implements value.Object.
func (f *Foreign) TypeName() string { return f.Type }

// Repr implements value.Object.
func (f *Foreign) Repr() string { return f.Shown }

func (f *Foreign) String() string { return f.Text }

func (f *Foreign) attribute(s *Session, name string) (any, bool, error) {
	if found, ok := f.Fields.Get(name); ok {
		return found, true, nil
	}
	found, err := f.Use(s, "getattr", []any{name}, nil)
	return found, true, err
}

func (f *Foreign) call(s *Session, args arguments) (any, error) {
	keywords := value.NewDict(len(args.names))
	for i, v := range args.named() {
		keywords.Set(args.names[i], v)
	}
	return f.Use(s, "call", args.positional(), keywords)
}

// RefuseForeign returns an error if v is a *Foreign, for a use whose outcome only Python could tell.
func RefuseForeign(v any) error {
	if object, ok := v.(*Foreign); ok {
		return TypeErrorf("a plugin's %s cannot be used here; add | string", object.Type)
	}
	return nil
}

// Definition returns a variable as its scope has it. Nothing is rendered, and nothing counts as read.
func (v *Vars) Definition(name string) (variable Variable, found bool) {
	e := v.entry(name)
	return e.Variable, e.found
}

// Session returns the session that renders the variables.
func (v *Vars) Session() *Session { return v.session }

// UsedSecret reports whether the result being computed has drawn on a vault so far.
func (s *Session) UsedSecret() bool { return s.trace&touchedSecret != 0 }

// Unrendered returns definitions that a plugin gave, as data. A template among them is its text, which Ansible
// renders only once it has become a variable: see [Session.Restored].
func (s *Session) Unrendered(definitions any) any {
	return value.MapLeaves(definitions, func(leaf any) any {
		switch leaf := leaf.(type) {
		case value.Sealed:
			opened, _ := s.asText(s.unseal(leaf), nil)
			return opened
		case *value.Template:
			if !value.HoldsJinja(leaf.Source) {
				return leaf.Source
			}
			text := strings.Clone(leaf.Source)
			s.unrendered[idOf(text)] = true
			return text
		}
		return leaf
	})
}

// Restored undoes [Session.Unrendered] in a rendered value, or returns nil if there is nothing to undo.
// It knows the very strings, so a host's text cannot pass for one by being equal.
func (s *Session) Restored(rendered any) any {
	isUnrendered := func(leaf any) bool {
		text, _ := leaf.(string)
		return s.unrendered[idOf(text)]
	}
	if len(s.unrendered) == 0 || !value.AnyLeaf(rendered, isUnrendered) {
		return nil
	}
	return value.MapLeaves(rendered, func(leaf any) any {
		if isUnrendered(leaf) {
			return &value.Template{Source: value.Str(leaf)}
		}
		return leaf
	})
}
