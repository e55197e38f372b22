package playbook

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/varsdir"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxDependencies bounds the tree of one role's dependencies, which shared ones can blow up.
const maxDependencies = 10_000

// roleDefinition is what a role's own files say. All uses of the role in one load share it.
type roleDefinition struct {
	content.Role
	meta            *value.Dict
	collections     []string // where its short names are looked for: its own or its play's collection, then meta's
	allowDuplicates bool
	dependencies    []*Role
	defaults, vars  []*scope.Layer

	// These sum up the whole tree of dependencies, each after its own, so that no use walks it again.
	dependencyDefaults, dependencyVars []*scope.Layer
	dependencyNames                    []string
	dependencyCount                    int  // with repeats
	hasTemplatedNames                  bool // so another use may have other dependencies

	found once.Map[[2]string, string] // the paths of task files, by directory and name
}

// roleQuery is all that decides which role a name means, and which of its variable files are read.
type roleQuery struct {
	name, collections, parentDir, playDir, defaultsFrom, varsFrom string
}

// findRole finds and reads a role and its dependencies. Dependants holds the roles whose meta led here.
func (x *expander) findRole(ref *roleRef, c Context, dependants []*Role) (*Role, error) {
	name, err := staticName(ref.name, ref.place, func() (*scope.Scope, error) { return x.scope(c) })
	if err != nil {
		return nil, err
	}
	search := content.RoleSearch{PlayDir: x.play.Dir, Collections: c.collections}
	if len(dependants) > 0 {
		parent := dependants[len(dependants)-1]
		search.Collections, search.ParentDir = parent.collections, filepath.Dir(parent.Path)
	} else if parent := c.Role(); parent != nil {
		search.ParentDir = filepath.Dir(parent.Path)
	}
	query := roleQuery{name, strings.Join(search.Collections, " "), search.ParentDir, search.PlayDir, ref.defaultsFrom, ref.varsFrom}
	if known := x.roles[query]; known != nil {
		return &Role{known, ref}, nil
	}
	found, err := x.world.Content.Role(name, search)
	if err != nil {
		return nil, ref.place.Wrap(err)
	}
	role := &Role{&roleDefinition{Role: found}, ref}
	if err := refuseCycle(dependants, role); err != nil {
		return nil, err
	}
	if err := x.readRole(role, c, with(dependants, role)); err != nil {
		return nil, err
	}
	if !role.hasTemplatedNames {
		x.roles[query] = role.roleDefinition
	}
	return role, nil
}

func refuseCycle(dependants []*Role, role *Role) error {
	first := slices.IndexFunc(dependants, func(r *Role) bool { return r.Path == role.Path })
	if first < 0 {
		return nil
	}
	names := each.Map(dependants[first:], func(r *Role) string { return r.Name })
	return role.ref.place.Errorf("roles depend on each other: %s -> %s", strings.Join(names, " -> "), role.Name)
}

func (x *expander) readRole(role *Role, c Context, dependants []*Role) error {
	if err := role.readVariables(x.world.Files()); err != nil {
		return err
	}
	if own := cmp.Or(role.Collection, content.CollectionOf(x.play.Dir)); own != "" {
		role.collections = []string{own}
	}
	refs, err := x.readMeta(role)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		dependency, err := x.findRole(ref, c, dependants)
		if err != nil {
			return err
		}
		role.addDependency(dependency)
		if role.dependencyCount > maxDependencies {
			return ref.place.Errorf("the role %s has more than %d direct and indirect dependencies", dependants[0].Name, maxDependencies)
		}
	}
	role.dependencyDefaults, role.dependencyVars = distinctLast(role.dependencyDefaults), distinctLast(role.dependencyVars)
	role.dependencyNames = distinctLast(role.dependencyNames)
	return nil
}

func (d *roleDefinition) addDependency(r *Role) {
	d.dependencies = append(d.dependencies, r)
	d.dependencyDefaults = append(append(d.dependencyDefaults, r.dependencyDefaults...), r.defaults...)
	d.dependencyVars = append(append(d.dependencyVars, r.dependencyVars...), r.vars...)
	d.dependencyNames = append(append(d.dependencyNames, r.dependencyNames...), r.FullName())
	d.dependencyCount += r.dependencyCount + 1
	d.hasTemplatedNames = d.hasTemplatedNames || r.hasTemplatedNames || value.NeedsRendering(r.ref.name)
}

// ReadAhead parses the variables of the role in dir, so that files has them when the role is loaded.
func ReadAhead(files *scope.Files, dir string) {
	role := &Role{&roleDefinition{Role: content.Role{Path: dir}}, &roleRef{}}
	_ = role.readVariables(files) // loading the role reports a failure
}

func (r *Role) readVariables(files *scope.Files) error {
	defaults, err := r.variableFiles("defaults", r.ref.defaultsFrom)
	if err != nil {
		return err
	}
	vars, err := r.variableFiles("vars", r.ref.varsFrom)
	if err != nil {
		return err
	}
	layers, err := files.FirstVars(slices.Concat(defaults, vars))
	r.defaults, r.vars = slices.Clip(layers[:len(defaults)]), layers[len(defaults):]
	return err
}

var metaKeys = []string{"allow_duplicates", "argument_specs", "collections", "dependencies", "galaxy_info"}

// readMeta fills in what meta/main.yml says, and returns the role's dependencies.
func (l *loading) readMeta(role *Role) ([]*roleRef, error) {
	path, err := role.file("meta", "")
	if path == "" {
		return nil, err
	}
	document, err := l.document(path)
	if err != nil {
		return nil, err
	}
	meta, isDict := document.Value.(*value.Dict)
	if !isDict && value.Truthy(document.Value) {
		return nil, diag.Place{File: path}.Errorf("a role's meta file must be a mapping, not %s", describe(document.Value))
	}
	m := mapping{meta, document, diag.Place{File: document.File}}
	for key := range m.All() {
		isEverywhere := keywords[key].sites&onPlay != 0 && keywords[key].sites&onTask != 0 // allowed, to no effect
		if !isEverywhere && !slices.Contains(metaKeys, key) && !l.lenient() {
			return nil, diag.WithHint(m.at(key).Errorf("%q is not a key of a role's meta file", key), spell.Suggest(key, metaKeys))
		}
	}
	role.meta, role.allowDuplicates = meta, boolean.IsYes(m.field("allow_duplicates"))
	role.collections = append(role.collections, pyvalue.StrsAt(m.Dict, "collections")...)
	if !value.Truthy(m.field("dependencies")) {
		return nil, nil
	}
	return roleRefs(m, "dependencies")
}

// variableFiles finds a role's defaults or vars: one file, or a directory of them.
func (r *Role) variableFiles(dir, name string) ([]string, error) {
	path, err := r.find(dir, name, true)
	switch {
	case path == "":
		return nil, err
	case system.IsDir(path):
		return varsdir.Walk(path)
	}
	return []string{path}, nil
}

// file finds a file in one of the role's directories. With no name it looks for main, and returns ""
// if there is none; a named file that is missing is an error that wraps [fs.ErrNotExist].
func (r *Role) file(dir, name string) (string, error) {
	return r.found.Get([2]string{dir, name}, func() (string, error) { return r.find(dir, name, false) })
}

func (r *Role) find(dir, name string, mayBeDir bool) (string, error) {
	stem, endings := name, []string{"", ".yml", ".yaml", ".json"}
	if name == "" {
		stem, endings = "main", append(endings[1:], "")
	}
	if !filepath.IsLocal(filepath.Join(dir, stem)) || filepath.IsAbs(stem) {
		return "", r.ref.place.Errorf("%s is outside the role %s", name, r.Name)
	}
	for _, ending := range endings {
		path := filepath.Join(r.Path, dir, stem+ending)
		if info, err := os.Stat(path); err == nil && (mayBeDir || !info.IsDir()) {
			return path, nil
		}
	}
	if name == "" {
		return "", nil
	}
	return "", r.ref.place.Errorf("%s/%s of the role %s: %w", dir, name, r.Name, fs.ErrNotExist)
}
