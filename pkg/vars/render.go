package vars

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Render returns the text that the template module would write for a record's host, and whether it
// drew on a secret. A template of one of the host's roles is rendered as a task of that role would do it.
func (s *Stream) Render(r *record.Record, path string) (text string, secret bool, err error) {
	if found := scope.FirstFile(path, "."); found != "" {
		path = system.Abs(found)
	}
	role, err := s.roleWith(r, path)
	if err != nil {
		return "", false, err
	}
	err = s.usingIn(role, r, false, func(variables *Scope) error {
		if _, err := variables.FindFile("templates", path); err != nil {
			return err
		}
		if text, err = variables.RenderFile(path, scope.FileOptions{}); err != nil {
			return &RenderError{err}
		}
		secret = variables.UsedSecret()
		return nil
	})
	return text, secret, err
}

// RenderError is a template file's failure for one host.
type RenderError struct {
	Err error
}

func (e *RenderError) Error() string { return e.Err.Error() }
func (e *RenderError) Unwrap() error { return e.Err }

// roleWith returns the host's role that holds a template, or nil. Unless the options name roles,
// a template of the playbook's own comes first.
func (s *Stream) roleWith(r *record.Record, template string) (holder *playbook.Role, err error) {
	from, err := s.originOf(r)
	if err != nil || !s.options.addsPlay() {
		return nil, err
	}
	if !filepath.IsAbs(template) && len(s.options.Roles) == 0 && hasTemplate(from.world.PlaybookDir, template) {
		return nil, nil
	}
	loaded, err := from.loadedPlayOf(r)
	if err != nil {
		return nil, err
	}
	for _, role := range loaded.roles {
		if !holds(role, template) {
			continue
		}
		if holder != nil && holder.Path != role.Path && !filepath.IsAbs(template) {
			return nil, diag.WithHint(fmt.Errorf("the roles %s and %s both have the template %s", holder.Name, role.Name, template),
				"give its path")
		}
		holder = role
	}
	return holder, nil
}

func holds(role *playbook.Role, template string) bool {
	if !filepath.IsAbs(template) {
		return hasTemplate(role.Path, template)
	}
	return strings.HasPrefix(system.Real(filepath.Dir(template))+"/", system.Real(role.Path)+"/")
}

func hasTemplate(dir, name string) bool {
	return scope.FirstFile(name, filepath.Join(dir, "templates"), dir) != ""
}
