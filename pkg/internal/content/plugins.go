package content

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/spell"
)

var (
	// ErrNotFound is in the error for a name that no plugin of its kind has.
	ErrNotFound = errors.New("there is no")
	// ErrUnsupported is in the error for a plugin that exists and cannot be run.
	ErrUnsupported = errors.New("not supported")
)

// InstallHint is the hint for when something needs ansible-core and none was found.
const InstallHint = "for Ansible's modules, install ansible-core or name its directory with --ansible-root"

// Plugin is what a name resolves to.
type Plugin struct {
	// Names holds each full name on the way: the redirects, and last the plugin's own.
	Names []string
	// Path is its file, or "" if there is none. ansible-core's and collections' filters and tests
	// have none as a rule, since one file defines many.
	Path string
	// ActionPlugin is the action that a module's collection routes it to, if any.
	ActionPlugin string
	// Deprecations holds a warning for each name on the way that is deprecated.
	Deprecations []string
}

// Name returns the plugin's own full name.
func (p Plugin) Name() string {
	return p.Names[len(p.Names)-1]
}

// Find returns the plugin file that a name stands for. Collections is the value of the collections keyword.
func (x *Index) Find(kind Kind, name string, collections []string) (Plugin, error) {
	for _, candidate := range fqcn.Candidates(name, collections) {
		plugin, err := x.Resolve(kind, candidate)
		if err != nil || plugin.Path != "" {
			return plugin, err
		}
		if len(plugin.Names) > 1 {
			return plugin, x.Dangling(kind, plugin)
		}
	}
	return Plugin{}, x.NotFound(kind, name, collections, nil)
}

// Resolve follows a name through its redirects. Leading to no file is no error, but a removed plugin is.
func (x *Index) Resolve(kind Kind, name string) (Plugin, error) {
	var p Plugin
	for name = fqcn.Candidates(name, nil)[0]; name != ""; {
		collection, short, _ := fqcn.Split(name)
		p.Path = x.File(kind, name)
		if p.Path == "" && collection == fqcn.Legacy && x.File(kind, fqcn.Builtin+"."+short) == "" {
			p.Path = x.File(kind, fqcn.Legacy+"._"+short) // the old way to mark a plugin as deprecated
		}
		if p.Path == "" && collection == fqcn.Legacy {
			name = fqcn.Builtin + "." + short
			continue
		}
		if slices.Contains(p.Names, name) {
			return p, fmt.Errorf("%s redirects go in a circle: %s -> %s", kind.noun(), strings.Join(p.Names, " -> "), name)
		}
		p.Names = append(p.Names, name)
		if p.Path != "" && (collection == fqcn.Legacy || collection == fqcn.Builtin) {
			break // only a collection's routing outranks a file
		}
		route, err := x.Route(collection, kind, short)
		if err != nil {
			return p, err
		}
		if route.Tombstone != nil {
			return p, diag.WithHint(fmt.Errorf("%s %s has been removed", kind.noun(), name), route.Tombstone.Text)
		}
		if route.Deprecation != nil {
			warning := fmt.Sprintf("%s %s is deprecated: %s", kind.noun(), name, route.Deprecation.Text)
			p.Deprecations = append(p.Deprecations, strings.TrimSuffix(warning, ": "))
		}
		p.ActionPlugin, name = route.ActionPlugin, route.Redirect
	}
	return p, nil
}

// File returns the file that a full name has in its own collection, with no redirects, or "".
func (x *Index) File(kind Kind, name string) string {
	collection, short, _ := fqcn.Split(name)
	if collection == fqcn.Legacy {
		return cmp.Or(each.Map(x.PluginDirs(kind), func(dir string) string { return x.listing(kind, dir)[short] })...)
	}
	dir := x.pluginDir(kind, collection)
	if dir == "" {
		return ""
	}
	subdir, base := filepath.Split(strings.ReplaceAll(short, ".", "/"))
	return x.listing(kind, filepath.Join(dir, subdir))[base]
}

// pluginDir returns where a collection or ansible-core keeps a kind, or "" if it is not installed.
func (x *Index) pluginDir(kind Kind, collection string) string {
	switch {
	case collection != fqcn.Builtin:
		if dir, installed := x.Collection(collection); installed {
			return filepath.Join(dir, "plugins", string(kind))
		}
		return ""
	case x.Root == "":
		return ""
	case kind == Module || kind == ModuleUtils:
		return filepath.Join(x.Root, string(kind))
	}
	return filepath.Join(x.Root, "plugins", string(kind))
}

// NotFound returns the error for a name that led nowhere, with a hint. Own lists the short names that
// the caller implements itself.
func (x *Index) NotFound(kind Kind, name string, collections, own []string) error {
	return diag.WithHint(fmt.Errorf("%w %s named %q", ErrNotFound, kind.noun(), name), x.hint(kind, name, collections, own))
}

// Dangling returns the error for redirects that led to no file.
func (x *Index) Dangling(kind Kind, p Plugin) error {
	err := fmt.Errorf("%w %s named %q, which %s stands for", ErrNotFound, kind.noun(), p.Name(), p.Names[0])
	return diag.WithHint(err, x.hint(kind, p.Name(), nil, nil))
}

func (x *Index) hint(kind Kind, name string, collections, own []string) string {
	var known []string
	for _, candidate := range fqcn.Candidates(name, collections) {
		collection, _, _ := fqcn.Split(candidate)
		var dirs []string
		if collection == fqcn.Legacy {
			dirs, collection = x.PluginDirs(kind), fqcn.Builtin
		}
		if collection == fqcn.Builtin {
			known = append(known, own...)
		}
		for _, dir := range append(dirs, x.pluginDir(kind, collection)) {
			known = slices.AppendSeq(known, maps.Keys(x.listing(kind, dir)))
		}
	}
	collection, short, full := fqcn.Split(name)
	if !full {
		short = name
	}
	nearest := spell.Nearest(short, known)
	if nearest != "" {
		nearest = "did you mean " + strings.TrimSuffix(name, short) + nearest + "?"
	}
	switch {
	case full && len(known) == 0:
		return "install its collection: ansible-galaxy collection install " + collection
	case x.Root == "" && (!full || strings.HasPrefix(collection, "ansible.")):
		return strings.TrimSpace(nearest + " " + InstallHint)
	}
	return nearest
}
