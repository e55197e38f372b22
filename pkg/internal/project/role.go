package project

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Role is a role as one [RoleRef] brings it in.
type Role struct {
	Name            string
	Path            string // absolute
	Collection      string // namespace.name, if it is part of one
	Ref             *RoleRef
	Meta            *value.Dict
	Collections     []string // where its short names are looked for: its own collection, then meta's
	AllowDuplicates bool
	Dependencies    []*Role

	defaults, vars []*scope.Layer
}

// FullName returns the name with its collection, if it has one.
func (r *Role) FullName() string {
	if r.Collection == "" {
		return r.Name
	}
	return r.Collection + "." + r.Name
}

// File finds a file in one of the role's folders. With no name it looks for main, and returns ""
// if there is none; a named file that is missing is an error that wraps [fs.ErrNotExist].
func (r *Role) File(folder, name string) (string, error) {
	return r.find(folder, name, false)
}

func (r *Role) find(folder, name string, mayBeFolder bool) (string, error) {
	stem, endings := name, []string{"", ".yml", ".yaml", ".json"}
	if name == "" {
		stem, endings = "main", append(endings[1:], "")
	}
	if !filepath.IsLocal(filepath.Join(folder, stem)) || filepath.IsAbs(stem) {
		return "", r.Ref.Place.Errorf("%s is outside the role %s", name, r.Name)
	}
	for _, ending := range endings {
		path := filepath.Join(r.Path, folder, stem+ending)
		if info, err := os.Stat(path); err == nil && (mayBeFolder || !info.IsDir()) {
			return path, nil
		}
	}
	if name == "" {
		return "", nil
	}
	return "", r.Ref.Place.Errorf("%s/%s of the role %s: %w", folder, name, r.Name, fs.ErrNotExist)
}

// allDependencies lists each dependency after its own.
func (r *Role) allDependencies() []*Role {
	var all []*Role
	for _, dependency := range r.Dependencies {
		all = append(append(all, dependency.allDependencies()...), dependency)
	}
	return all
}

// ExportedDefaults returns the defaults that a public role gives the whole play.
func (r *Role) ExportedDefaults() []*scope.Layer {
	return slices.Concat(r.ofDependencies(func(d *Role) []*scope.Layer { return d.defaults }), r.defaults)
}

// ExportedVars returns the vars that a public role gives the whole play.
func (r *Role) ExportedVars() []*scope.Layer {
	return slices.Concat(r.ofDependencies(func(d *Role) []*scope.Layer { return d.vars }), r.vars)
}

func (r *Role) ofDependencies(layers func(*Role) []*scope.Layer) []*scope.Layer {
	var all []*scope.Layer
	for _, dependency := range r.allDependencies() {
		all = append(all, layers(dependency)...)
	}
	return distinct(all)
}

// Enter returns t as a task inside r sees it. The chain holds the roles that depend on r or
// include it, outermost first.
func (r *Role) Enter(t scope.TaskVars, chain []*Role) scope.TaskVars {
	defaults := slices.Concat(t.Defaults, r.ofDependencies(func(d *Role) []*scope.Layer { return d.defaults }))
	vars, params := slices.Clone(t.Vars), slices.Clone(t.Params)
	folders := []string{r.Path}
	for _, parent := range chain {
		defaults = append(defaults, parent.defaults...)
		vars = append(append(vars, parent.Ref.Vars), parent.vars...)
		params = append(params, parent.Ref.Params)
		folders = slices.Insert(folders, 1, parent.Path)
	}
	t.Defaults = distinct(append(defaults, r.defaults...))
	t.Vars = distinct(append(append(vars, r.ExportedVars()...), r.Ref.Vars))
	t.Params = slices.Clip(append(params, r.Ref.Params))
	t.SearchPath = slices.Concat(folders, t.SearchPath)
	t.Magic = slices.Concat(t.Magic, []*value.Dict{r.magic()})
	return t
}

func (r *Role) magic() *value.Dict {
	var collection any
	if r.Collection != "" {
		collection = r.Collection
	}
	id := sha256.Sum256([]byte(r.Path + r.Ref.Place.String()))
	return value.DictOf(
		"role_name", r.Name,
		"role_path", r.Path,
		"role_uuid", fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]),
		"ansible_collection_name", collection,
		"ansible_role_name", r.FullName(),
	)
}
