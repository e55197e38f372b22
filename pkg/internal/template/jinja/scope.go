package jinja

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Scope holds definitions by name. Its answers never change, and it is comparable: a pointer.
//
// A scope that can fail answers Lookup with a Failed value. The one that is hostvars has a method OfHosts().
type Scope interface {
	Lookup(name string) (Variable, bool)
	Names() []string
}

// Variable is one definition in a Scope.
type Variable struct {
	// Value is the definition. If it is itself a Scope, templates see a lazy mapping whose own
	// templates are rendered in that scope.
	Value any
	// Data promises that Value holds no *value.Template, value.Sealed or value.Unsafe.
	Data bool
	// Secret says that the definition came from a vault.
	Secret bool
}

// DictScope returns a scope of the definitions in a dict.
func DictScope(definitions *value.Dict) Scope {
	return &overlay{top: definitions}
}

type overlay struct {
	top   *value.Dict
	under Scope
	data  bool // top is known to hold no definitions
}

func (o *overlay) Lookup(name string) (Variable, bool) {
	if definition, ok := o.top.Get(name); ok || o.under == nil {
		return Variable{Value: definition, Data: o.data || !value.AnyLeaf(definition, isDefinitionLeaf)}, ok
	}
	return o.under.Lookup(name)
}

func (o *overlay) Names() []string {
	if o.under == nil {
		return o.top.Names()
	}
	return slices.Concat(o.under.Names(), slices.DeleteFunc(o.top.Names(), func(name string) bool {
		_, hidden := o.under.Lookup(name)
		return hidden
	}))
}

func isDefinitionLeaf(leaf any) bool {
	switch leaf.(type) {
	case *value.Template, value.Sealed, value.Unsafe:
		return true
	}
	return false
}
