package project

import (
	"path"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// RoleRef is one mention of a role: in a play, among dependencies, or by an include or import.
type RoleRef struct {
	Name         any // text or a template
	Params, Vars *scope.Layer
	Keywords     *value.Dict // when, tags, become and so on
	Place        diag.Place

	DefaultsFrom, VarsFrom string
}

// isRoleKeyword tells the keys of a role entry that are not parameters.
func isRoleKeyword(key string) bool {
	return slices.Contains([]string{
		"any_errors_fatal", "become", "become_exe", "become_flags", "become_method", "become_user", "check_mode",
		"collections", "connection", "debugger", "delegate_facts", "delegate_to", "diff", "environment",
		"ignore_errors", "ignore_unreachable", "module_defaults", "name", "no_log", "port", "remote_user", "run_once",
		"tags", "throttle", "timeout", "when",
	}, key)
}

func roleRefs(e entry, key string) ([]*RoleRef, error) {
	if v, _ := e.fields.Get(key); v != nil && value.Field[*value.List](e.fields, key) == nil {
		return nil, e.at(key).Errorf("%s must be a list, not %s", key, describe(v))
	}
	var refs []*RoleRef
	for _, item := range e.list(key) {
		ref := &RoleRef{Name: item.value, Place: item.place}
		if fields, isDict := item.value.(*value.Dict); isDict {
			if err := ref.read(entry{e.document, fields, item.place}); err != nil {
				return nil, err
			}
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

func (r *RoleRef) read(e entry) (err error) {
	fields := e.fields
	switch {
	case fields.Has("role"):
		r.Name, _ = fields.Get("role")
	case fields.Has("name"):
		r.Name, _ = fields.Get("name")
	case fields.Has("src"):
		r.Name = galaxyName(value.Field[string](fields, "src"))
	default:
		return diag.WithHint(e.place.Errorf("this entry names no role"), "add `role: NAME`")
	}
	r.Keywords = fields.Filter(func(key string, _ any) bool { return isRoleKeyword(key) })
	r.Params = scope.LayerOf(e.document, fields.Filter(func(key string, _ any) bool {
		return !isRoleKeyword(key) && key != "role" && key != "vars"
	}))
	r.Vars, err = e.vars()
	return err
}

// galaxyName returns the folder that ansible-galaxy makes for a dependency's src.
func galaxyName(src string) string {
	parts := strings.Split(src, ",") // source, version, name
	if len(parts) == 3 {
		return parts[2]
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(parts[0]), ".git"), ".tar.gz")
}
