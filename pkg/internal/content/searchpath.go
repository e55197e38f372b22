package content

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
)

// Kind is a kind of plugin, spelt as its directory below a collection's plugins directory.
type Kind string

// The kinds of plugin.
const (
	Action      Kind = "action"
	Become      Kind = "become"
	Cache       Kind = "cache"
	Callback    Kind = "callback"
	Connection  Kind = "connection"
	Filter      Kind = "filter"
	Inventory   Kind = "inventory"
	Lookup      Kind = "lookup"
	Module      Kind = "modules"
	ModuleUtils Kind = "module_utils"
	Strategy    Kind = "strategy"
	Test        Kind = "test"
	Vars        Kind = "vars"
)

// dirName returns the name of the kind's directory beside a playbook or in a role.
// The setting that lists further directories has the same name.
func (k Kind) dirName() string {
	switch k {
	case Module:
		return "library"
	case ModuleUtils:
		return string(k)
	}
	return string(k) + "_plugins"
}

// noun is what messages call a plugin of the kind.
func (k Kind) noun() string {
	if k == Module {
		return "module"
	}
	return string(k) + " plugin"
}

// PluginDirs returns the existing directories that offer plugins of a kind by their short names, in the order of
// search: those of playbooks and roles, then those of the settings. ansible-core's own is not among them.
func (x *Index) PluginDirs(kind Kind) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	path := x.searchPathOf(kind)
	return slices.Concat(path.project, path.configured)
}

// Files returns the plugin files in the kind's PluginDirs, in the order of search. A file of filters or tests
// may define any names, which only Python can tell.
func (x *Index) Files(kind Kind) []string {
	return each.Concat(x.PluginDirs(kind), func(dir string) []string { return slices.Sorted(maps.Values(x.listing(kind, dir))) })
}

// searchPath holds the existing directories of one kind.
type searchPath struct {
	project, configured []string
	scanned             int // how many of the index's projectDirs are in project
}

// searchPathOf brings a kind's directories up to date. The caller holds the lock.
func (x *Index) searchPathOf(kind Kind) *searchPath {
	path := x.searchPaths[kind]
	if path == nil {
		path = &searchPath{configured: each.Where(x.configuredDirs(kind), system.IsDir)}
		if kind == Module {
			path.project = each.Where(x.moduleDirs, system.IsDir)
		}
		x.searchPaths[kind] = path
	}
	path.project = append(path.project, kind.dirsIn(x.projectDirs[path.scanned:])...)
	path.scanned = len(x.projectDirs)
	return path
}

// dirsIn returns the kind's directory in each of dirs that has one.
func (k Kind) dirsIn(dirs []string) []string {
	return each.Where(each.Map(dirs, func(dir string) string { return filepath.Join(dir, k.dirName()) }), system.IsDir)
}

// configuredDirs returns the directories of a kind's setting, each after two levels of its subdirectories.
func (x *Index) configuredDirs(kind Kind) (dirs []string) {
	fallback := x.home() + "/plugins/" + string(kind) + ":/usr/share/ansible/plugins/" + string(kind)
	for _, dir := range x.config.Paths(ansiblecfg.Defaults(kind.dirName(), "ANSIBLE_"+strings.ToUpper(kind.dirName()), fallback), ":") {
		if kind != ModuleUtils { // its subdirectories are Python packages
			children := subdirs(dir)
			dirs = slices.Concat(dirs, children, each.Concat(children, subdirs))
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func subdirs(dir string) (found []string) {
	entries, _ := os.ReadDir(dir) // most do not exist
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && isSubdir(dir, entry) {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
	}
	return found
}

func isSubdir(parent string, entry fs.DirEntry) bool {
	return entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && system.IsDir(filepath.Join(parent, entry.Name()))
}

// listing maps the name of each plugin in a directory to its file. Of files with one name, .py beats the others.
func (x *Index) listing(kind Kind, dir string) map[string]string {
	return x.listings.Value(listingKey{kind, dir}, func() map[string]string {
		files, ignored := map[string]string{}, x.config.List(setting.Of("MODULE_IGNORE_EXTS"))
		entries, _ := os.ReadDir(dir) // most do not exist
		for _, entry := range entries {
			suffix := filepath.Ext(entry.Name())
			name, isPlugin := strings.TrimSuffix(entry.Name(), suffix), suffix == ".py"
			if kind == Module { // it may have any ending that the settings do not rule out
				isPlugin = !slices.ContainsFunc(ignored, func(ending string) bool { return strings.HasSuffix(entry.Name(), ending) })
			}
			if isPlugin && name != "__init__" && !isSubdir(dir, entry) && (suffix == ".py" || files[name] == "") {
				files[name] = filepath.Join(dir, entry.Name())
			}
		}
		return files
	})
}

type listingKey struct {
	kind Kind
	dir  string
}
