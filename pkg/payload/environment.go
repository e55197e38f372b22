package payload

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func (d *draft) setEnvironment() error {
	for _, definition := range flatten(d.Environment) {
		rendered, err := d.renderEnvironment(definition)
		if errors.Is(err, scope.ErrOmitted) {
			continue
		} else if err != nil {
			return fmt.Errorf("environment: %w", err)
		}
		settings, ok := rendered.(*value.Dict)
		if !ok && value.Truthy(rendered) {
			d.warn("skipping an environment that is " + value.TypeName(rendered) + ", not a dict")
		}
		for name, v := range settings.All() {
			if d.job.Environment == nil {
				d.job.Environment = map[string]string{}
			}
			d.job.Environment[name] = value.Str(v)
		}
	}
	return nil
}

// renderEnvironment leaves out of a mapping each entry that needs ansible_env before facts give it.
// A play's environment often extends the PATH there, and applies to the gathering too.
func (d *draft) renderEnvironment(definition any) (any, error) {
	entries, isMapping := definition.(*value.Dict)
	if !isMapping {
		return d.Scope.Render(definition)
	}
	rendered := value.NewDict(entries.Len())
	for name, entry := range entries.Pairs() {
		v, err := d.Scope.Render(entry)
		if err == nil {
			rendered.Store(name, v)
		} else if !errors.Is(err, scope.ErrOmitted) && !strings.Contains(jinja.MissingName(err), "ansible_env") {
			return nil, err
		}
	}
	return rendered, nil
}
