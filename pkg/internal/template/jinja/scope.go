package jinja

import "github.com/fleetpipe/fleetpipe/pkg/value"

// Scope holds definitions by name. Its answers never change, and it is comparable: a pointer.
//
// A scope that can fail answers Lookup with a Failed value, and has a method Err() error that is
// asked after Names. The one that is hostvars has a method OfHosts().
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
	var names []string
	if o.under != nil {
		names = append(names, o.under.Names()...)
	}
	for name := range o.top.All() {
		if o.under != nil {
			if _, hidden := o.under.Lookup(name); hidden {
				continue
			}
		}
		names = append(names, name)
	}
	return names
}

func isDefinitionLeaf(leaf any) bool {
	switch leaf.(type) {
	case *value.Template, value.Sealed, value.Unsafe:
		return true
	}
	return false
}
