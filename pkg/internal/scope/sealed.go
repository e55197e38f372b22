package scope

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// An inline vault value stays one when set_fact stores it or a loop hands it out. Rendered values
// hold plain text, so a scope keeps their other form aside until they become variables again.

// RenderArgument is [Scope.Render] for an argument that [Sealed] may later be asked about.
func RenderArgument(s *Scope, name string, definition any) (any, error) {
	result, err := s.render(definition)
	if result.Sealed != nil || s.trace.sealed.Has(name) {
		put(&s.trace.sealed, name, result.Sealed)
	}
	return s.finish(result, err)
}

// Sealed returns the values that set_fact made of its arguments in the form for [World.Register].
func Sealed(s *Scope, values *value.Dict) *value.Dict {
	for name, sealed := range s.trace.sealed.All() {
		if v, found := values.Get(name); found && sealed != nil && value.Equal(v, jinja.Plain(sealed)) {
			values = values.Clone()
			values.Set(name, sealed)
		}
	}
	return values
}

func byText(list any) map[string]any {
	items, _ := value.Items(list)
	known := make(map[string]any, len(items))
	for _, item := range items {
		known[value.Repr(item)] = item
	}
	return known
}

// WithItem returns a child of s with a loop's variables, which are secret only if the loop's terms were.
func WithItem(s *Scope, variables *value.Dict, secret bool) *Scope {
	if len(s.trace.sealedItems) > 0 {
		name := value.Field[string](variables, "ansible_loop_var")
		item, _ := variables.Get(name)
		if sealed, found := s.trace.sealedItems[value.Repr(item)]; found {
			variables = variables.Clone()
			variables.Set(name, sealed)
		}
	}
	return s.WithDefinitions(&Layer{Vars: variables, data: true, Secret: secret})
}
