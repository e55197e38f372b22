package scope

import "github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"

// Lend returns the variables of s for a plugin that reads them outside any template. Each call starts a new
// count of steps, and of whether their session has touched a secret.
func Lend(s *Scope) *jinja.Vars {
	vars := s.vars()
	_, _ = vars.Render(nil) // it cannot fail
	return vars
}

// MarkSecret notes that a plugin has drawn on a secret among the variables of s.
func MarkSecret(s *Scope) {
	s.trace.usedSecret = true
}

// Settled returns a rendered value as it is once it has become a variable, such as a fact or a loop's item.
// Only then are the definitions rendered that a Python lookup has passed on.
func Settled(s *Scope, rendered any) (any, error) {
	if definition := s.vars().Session().Restored(rendered); definition != nil {
		return s.Render(definition)
	}
	return rendered, nil
}
