package playbook

import (
	"path"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// roleRef is one mention of a role: in a play, among dependencies, or by an include or import.
type roleRef struct {
	name         any // text or a template
	params, vars *scope.Layer
	keywords     *value.Dict // when, tags, become and so on
	place        diag.Place

	defaultsFrom, varsFrom string
}

// roleRefs reads a play's roles or a role's dependencies.
func roleRefs(m mapping, key string) ([]*roleRef, error) {
	if v := m.field(key); v != nil && value.Field[*value.List](m.Dict, key) == nil {
		return nil, m.at(key).Errorf("%s must be a list, not %s", key, describe(v))
	}
	var refs []*roleRef
	for _, item := range m.items(key) {
		ref := &roleRef{name: item.Value, place: item.Place}
		if fields, isDict := item.Value.(*value.Dict); isDict {
			if err := ref.read(mapping{fields, m.document, item.Place}); err != nil {
				return nil, err
			}
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

func (r *roleRef) read(m mapping) (err error) {
	switch {
	case m.Has("role"):
		r.name = m.field("role")
	case m.Has("name"):
		r.name = m.field("name")
	case m.Has("src"):
		r.name = galaxyName(value.Field[string](m.Dict, "src"))
	default:
		return diag.WithHint(m.place.Errorf("this entry names no role"), "add `role: NAME`")
	}
	r.keywords = m.Filter(func(key string, _ any) bool { return keywords[key].sites&onRole != 0 && key != "vars" })
	r.params = scope.LayerOf(m.document, m.Filter(func(key string, _ any) bool { return keywords[key].sites&onRole == 0 && key != "role" }))
	r.vars, err = m.vars()
	return err
}

// galaxyName returns the directory that ansible-galaxy makes for a dependency's src.
func galaxyName(src string) string {
	parts := strings.Split(src, ",") // source, version, name
	if len(parts) == 3 {
		return parts[2]
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(parts[0]), ".git"), ".tar.gz")
}
