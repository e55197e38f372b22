package scope

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// An inline vault value stays one when set_fact stores it or a loop hands it out. Rendered values
// hold plain text, so a scope keeps their other form aside until they become variables again.

// RenderArgument is [Scope.Render] for an argument that [Sealed] may later be asked about.
func RenderArgument(s *Scope, name string, definition any) (any, error) {
	result, err := s.vars().Render(definition)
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
