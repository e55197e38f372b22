package scope

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// fallbacks gives the variables that a task's connection implies. They rank lowest.
type fallbacks struct {
	scope  *Scope
	access *record.Access
}

// Lookup implements [jinja.Scope].
func (f fallbacks) Lookup(name string) (jinja.Variable, bool) {
	implied := access.ImpliedVariables()
	i := slices.IndexFunc(implied, func(v access.Implied) bool { return slices.Contains(v.Names, name) })
	if i < 0 {
		return jinja.Variable{}, false
	}
	target := f.scope.stack.target()
	for _, alias := range implied[i].Names {
		if variable, at := target.find(alias, setsAccess); at >= 0 {
			return variable, true
		}
	}
	connection := f.access.Connection
	if !f.scope.host.standsForGroup {
		connection.Host = cmp.Or(connection.Host, f.scope.host.address())
	}
	if name != "ansible_host" {
		f.scope.trace.readFlags = true
	}
	v := implied[i].Value(&connection)
	return jinja.Variable{Value: v, Data: true, Secret: v != nil && v == connection.Password}, v != nil
}

// Names implements [jinja.Scope].
func (f fallbacks) Names() []string {
	return definedAmong(f, each.Concat(access.ImpliedVariables(), func(v access.Implied) []string { return v.Names })...)
}

// CheckAccess returns the error that Ansible gives any task, even one that needs no connection,
// if one of the commonest variables for reaching its host needs something undefined.
func CheckAccess(s *Scope) error {
	for _, names := range access.AlwaysRendered() {
		for _, name := range names {
			variable, at := s.stack.find(name, setsAccess)
			if at < 0 {
				continue
			}
			if !variable.Data && value.NeedsRendering(variable.Value) {
				if _, err := s.vars().Render(variable.Value); IsUndefined(err) {
					return fmt.Errorf("%s: %w", name, s.placed(err, name))
				}
			}
			break
		}
	}
	return nil
}

// setsAccess tells the ranks that may say how a host is reached.
func setsAccess(r rank) bool {
	return r != rankFallback && r != rankFacts
}
