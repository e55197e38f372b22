package scope

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// WithDelegate returns a child in which ansible_delegated_vars has the delegate's variables under
// its name. As in Ansible, inventory_hostname among them is still that of the task's own host.
// Once [Scope.WithAccess] has been applied, ansible_user and its kin default to the delegate's.
func (s *Scope) WithDelegate(name string, delegate *Scope) *Scope {
	delegate = delegate.WithAccess(record.Access{Connection: record.Connection{Host: name}})
	variables := delegate.With(value.DictOf("inventory_hostname", s.host.name)).stack
	child := s.child()
	child.stack.push(rankLoop, delegation{nested{"ansible_delegated_vars", nested{name, variables}}, delegate.stack})
	return child
}

// nested is a single variable that holds other variables.
type nested struct {
	name  string
	inner jinja.Scope
}

// Lookup implements [jinja.Scope].
func (n nested) Lookup(name string) (jinja.Variable, bool) {
	if name != n.name {
		return jinja.Variable{}, false
	}
	return jinja.Variable{Value: n.inner}, true
}

// Names implements [jinja.Scope].
func (n nested) Names() []string {
	return []string{n.name}
}

// delegation holds ansible_delegated_vars, and the delegate's own variables.
type delegation struct {
	jinja.Scope
	delegate *stack
}

// Names keeps it out of the variable vars.
func (delegation) Names() []string { return nil }

// target returns the variables of the host that the task runs on.
func (s *stack) target() *stack {
	for _, source := range s.sources {
		if d, isDelegated := source.Scope.(delegation); isDelegated {
			return d.delegate
		}
	}
	return s
}
