package project

import (
	"os"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/varsdir"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxRoles bounds the tree of one role's dependencies, which shared ones can blow up.
const maxRoles = 10_000

// Search says where a role's name is looked up.
type Search struct {
	Dir         string // the playbook's folder
	Collections []string
	Parent      *Role        // the role that names it, whose neighbours count too
	Scope       *scope.Scope // renders names; may be nil
}

// Role finds and reads a role, and those that it depends on.
func (l *Loader) Role(ref *RoleRef, from Search) (*Role, error) {
	return l.role(ref, from, nil, new(int))
}

func (l *Loader) role(ref *RoleRef, from Search, chain []*Role, count *int) (*Role, error) {
	name, err := renderName(ref.Name, from.Scope, ref.Place)
	if err != nil {
		return nil, err
	}
	role, err := l.locate(name, from)
	if err != nil {
		return nil, ref.Place.Wrap(err)
	}
	role.Ref = ref
	if err := refuseCycle(chain, role); err != nil {
		return nil, err
	}
	if *count++; *count > maxRoles {
		return nil, ref.Place.Errorf("the role %s has more than %d direct and indirect dependencies", chain[0].Name, maxRoles)
	}
	if err := l.readVariables(role); err != nil {
		return nil, err
	}
	refs, err := l.readMeta(role)
	if err != nil {
		return nil, err
	}
	from.Parent, from.Collections = role, role.Collections
	for _, ref := range refs {
		dependency, err := l.role(ref, from, append(slices.Clip(chain), role), count)
		if err != nil {
			return nil, err
		}
		role.Dependencies = append(role.Dependencies, dependency)
	}
	return role, nil
}

func refuseCycle(chain []*Role, role *Role) error {
	first := slices.IndexFunc(chain, func(r *Role) bool { return r.Path == role.Path })
	if first < 0 {
		return nil
	}
	var names []string
	for _, r := range chain[first:] {
		names = append(names, r.Name)
	}
	return role.Ref.Place.Errorf("roles depend on each other: %s -> %s", strings.Join(names, " -> "), role.Name)
}

func (l *Loader) locate(name string, from Search) (*Role, error) {
	search := content.RoleSearch{PlayDir: from.Dir, Collections: from.Collections}
	if from.Parent != nil {
		search.ParentPath = from.Parent.Path
	}
	found, err := l.content.Role(name, search)
	return &Role{Name: found.Name, Path: found.Path, Collection: found.Collection}, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (l *Loader) readVariables(role *Role) error {
	defaults, err := role.variableFiles("defaults", role.Ref.DefaultsFrom)
	if err != nil {
		return err
	}
	vars, err := role.variableFiles("vars", role.Ref.VarsFrom)
	if err != nil {
		return err
	}
	layers, err := l.files.AllVars(slices.Concat(defaults, vars))
	role.defaults, role.vars = slices.Clip(layers[:len(defaults)]), layers[len(defaults):]
	return err
}

// variableFiles finds a role's defaults or vars: one file, or a folder of them.
func (r *Role) variableFiles(folder, name string) ([]string, error) {
	path, err := r.find(folder, name, true)
	switch {
	case path == "":
		return nil, err
	case isFolder(path):
		return varsdir.Walk(path)
	}
	return []string{path}, nil
}

// readMeta fills in what meta/main.yml says, and returns the role's dependencies.
func (l *Loader) readMeta(role *Role) ([]*RoleRef, error) {
	if role.Collection != "" {
		role.Collections = []string{role.Collection}
	}
	path, err := role.File("meta", "")
	if path == "" {
		return nil, err
	}
	document, err := l.files.Document(path)
	if err != nil {
		return nil, err
	}
	meta, isDict := document.Value.(*value.Dict)
	if !isDict && value.Truthy(document.Value) {
		return nil, diag.Place{File: path}.Errorf("a role's meta file must be a mapping, not %s", describe(document.Value))
	}
	e := entry{document, meta, diag.Place{File: path}}
	duplicates, _ := meta.Get("allow_duplicates")
	role.Meta, role.AllowDuplicates = meta, boolean.IsYes(duplicates)
	role.Collections = append(role.Collections, e.names("collections")...)
	if dependencies, _ := meta.Get("dependencies"); !value.Truthy(dependencies) {
		return nil, nil
	}
	return roleRefs(e, "dependencies")
}
