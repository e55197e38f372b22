package content

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
)

// Role is where a role was found.
type Role struct {
	Name       string
	Path       string // absolute
	Collection string // namespace.name, if it is part of one
}

// FullName returns the name with its collection, if it has one.
func (r Role) FullName() string {
	if r.Collection == "" {
		return r.Name
	}
	return r.Collection + "." + r.Name
}

// RoleSearch says from where a role is asked for.
type RoleSearch struct {
	PlayDir     string
	Collections []string // the value of the collections keyword
	ParentDir   string   // the directory that holds the role that asks, if one does
}

// Role finds a role by its name, its full name or its path.
func (x *Index) Role(name string, from RoleSearch) (Role, error) {
	for _, candidate := range fqcn.Candidates(name, from.Collections) {
		if path, collection := x.inCollection(candidate, "roles"); path != "" && system.IsDir(path) {
			return Role{strings.TrimPrefix(candidate, collection+"."), path, collection}, nil
		}
	}
	dirs := x.roleDirs(from)
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if filepath.IsAbs(name) {
			path = filepath.Clean(name)
		}
		if system.IsDir(path) {
			return Role{Name: name, Path: path}, nil
		}
	}
	if path, err := filepath.Abs(pypath.ExpandUser(name)); err == nil && system.IsDir(path) {
		return Role{Name: filepath.Base(path), Path: path}, nil
	}
	known := each.Map(each.Concat(dirs, subdirs), filepath.Base)
	err := fmt.Errorf("no role named %s in %s", name, strings.Join(dirs, ", "))
	return Role{}, diag.WithHint(err, cmp.Or(spell.Suggest(name, known), "install it with ansible-galaxy, or add its directory to roles_path"))
}

func (x *Index) roleDirs(from RoleSearch) (dirs []string) {
	all := slices.Insert(setting.SearchPath(x.config, "DEFAULT_ROLES_PATH"), 0, filepath.Join(from.PlayDir, "roles"))
	if from.ParentDir != "" {
		all = append(all, from.ParentDir)
	}
	for _, dir := range append(all, from.PlayDir) {
		dirs = withDir(dirs, dir)
	}
	return dirs
}

// Playbook returns the file of a collection's playbook, named namespace.collection.name with or
// without its suffix. It returns "" if there is none.
func (x *Index) Playbook(name string) string {
	suffixes := []string{".yml", ".yaml"}
	if suffix := filepath.Ext(name); slices.Contains(suffixes, suffix) {
		name, suffixes = strings.TrimSuffix(name, suffix), []string{suffix}
	}
	stem, _ := x.inCollection(name, "playbooks")
	for _, suffix := range suffixes {
		if stem != "" && system.Exists(stem+suffix) {
			return stem + suffix
		}
	}
	return ""
}

// inCollection returns the path, with no suffix, that a full name has in a directory of its collection.
// It is "" if the name has another form or the collection is absent.
func (x *Index) inCollection(name, subdir string) (path, collection string) {
	collection, rest, _ := fqcn.Split(name)
	dir, installed := x.Collection(collection)
	if !installed {
		return "", ""
	}
	return filepath.Join(dir, subdir, strings.ReplaceAll(rest, ".", "/")), collection
}
