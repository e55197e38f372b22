package playbook

import (
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// readRegister reads a name, or the mapping of names to expressions that ansible-core 2.21 added.
func (t *Task) readRegister(m mapping) error {
	v := m.field("register")
	expressions, isMapping := v.(*value.Dict)
	if !isMapping {
		if t.Register, _ = v.(string); v == nil {
			return nil
		}
		return checkRegistered(v, m.at("register"))
	}
	given, templates := mapping{expressions, m.document, m.at("register")}, &value.Dict{}
	for name, expression := range given.All() {
		at := given.at(name)
		if err := checkRegistered(name, at); err != nil {
			return err
		}
		switch expression.(type) {
		case string, *value.Template:
			templates.Set(name, value.Trusted("{{ "+value.Str(expression)+" }}", at.File, at.Line))
		default:
			err := at.Errorf("register needs an expression for %s, not %s", name, describe(expression))
			return diag.WithHint(err, "write it as text, such as _task.result.stdout")
		}
	}
	if templates.Len() > 0 {
		t.Projections = &scope.Layer{Vars: templates, File: m.place.File}
	}
	return nil
}

func checkRegistered(v any, at diag.Place) error {
	if name, _ := v.(string); !scope.IsVariableName(name) {
		err := at.Errorf("register needs a variable name, and %q is none", value.Str(v))
		return diag.WithHint(err, "use letters, digits and underscores; templates are not rendered here")
	}
	return nil
}

// Registers reports whether the task stores its result, or something made from it.
func (t *Task) Registers() bool {
	return t.Register != "" || t.Projections != nil
}

// Records reports whether the result is to hold the outcome of changed_when or break_when, as it does since
// ansible-core 2.21. It does if the task's file names that field, so that other results stay as in 2.20.
func (t *Task) Records(field string) bool {
	return t.document != nil && t.document.Mentions(field)
}
