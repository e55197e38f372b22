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

// Kind is a kind of plugin, spelt as its folder below a collection's plugins folder.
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

// folder returns the name of the kind's folder beside a playbook or in a role.
// The setting that lists further folders has the same name.
func (k Kind) folder() string {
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

// Folders returns the existing folders that offer plugins of a kind by their short names, in the order of
// search: those of playbooks and roles, then those of the settings. ansible-core's own is not among them.
func (x *Index) Folders(kind Kind) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	path := x.searchPathOf(kind)
	return slices.Concat(path.project, path.configured)
}

// Files returns the plugin files in the kind's Folders, in the order of search. A file of filters or tests
// may define any names, which only Python can tell.
func (x *Index) Files(kind Kind) []string {
	return each.Concat(x.Folders(kind), func(folder string) []string { return slices.Sorted(maps.Values(x.listing(kind, folder))) })
}

// searchPath holds the existing folders of one kind.
type searchPath struct {
	project, configured []string
	scanned             int // how many of the index's projectDirs are in project
}

// searchPathOf brings a kind's folders up to date. The caller holds the lock.
func (x *Index) searchPathOf(kind Kind) *searchPath {
	path := x.searchPaths[kind]
	if path == nil {
		path = &searchPath{configured: each.Where(x.configuredFolders(kind), system.IsDir)}
		if kind == Module {
			path.project = each.Where(x.moduleDirs, system.IsDir)
		}
		if kind == Module || kind == ModuleUtils || kind == Action {
			path.configured = append(kind.foldersIn(x.libraryDirs), path.configured...)
		}
		x.searchPaths[kind] = path
	}
	path.project = append(path.project, kind.foldersIn(x.projectDirs[path.scanned:])...)
	path.scanned = len(x.projectDirs)
	return path
}

// foldersIn returns the kind's folder in each of dirs that has one.
func (k Kind) foldersIn(dirs []string) []string {
	return each.Where(each.Map(dirs, func(dir string) string { return filepath.Join(dir, k.folder()) }), system.IsDir)
}

// configuredFolders returns the folders of a kind's setting, each after two levels of its subfolders.
func (x *Index) configuredFolders(kind Kind) (folders []string) {
	fallback := x.home() + "/plugins/" + string(kind) + ":/usr/share/ansible/plugins/" + string(kind)
	for _, folder := range x.config.Paths(ansiblecfg.Defaults(kind.folder(), "ANSIBLE_"+strings.ToUpper(kind.folder()), fallback), ":") {
		if kind != ModuleUtils { // its subfolders are Python packages
			children := subfolders(folder)
			folders = slices.Concat(folders, children, each.Concat(children, subfolders))
		}
		folders = append(folders, folder)
	}
	return folders
}

func subfolders(folder string) (found []string) {
	entries, _ := os.ReadDir(folder) // most do not exist
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && isSubfolder(folder, entry) {
			found = append(found, filepath.Join(folder, entry.Name()))
		}
	}
	return found
}

func isSubfolder(parent string, entry fs.DirEntry) bool {
	return entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && system.IsDir(filepath.Join(parent, entry.Name()))
}

// listing maps the name of each plugin in a folder to its file. Of files with one name, .py beats the others.
func (x *Index) listing(kind Kind, folder string) map[string]string {
	return x.listings.Value(listingKey{kind, folder}, func() map[string]string {
		files, ignored := map[string]string{}, x.config.List(setting.Of("MODULE_IGNORE_EXTS"))
		entries, _ := os.ReadDir(folder) // most do not exist
		for _, entry := range entries {
			suffix := filepath.Ext(entry.Name())
			name, isPlugin := strings.TrimSuffix(entry.Name(), suffix), suffix == ".py"
			if kind == Module { // it may have any ending that the settings do not rule out
				isPlugin = !slices.ContainsFunc(ignored, func(ending string) bool { return strings.HasSuffix(entry.Name(), ending) })
			}
			if isPlugin && name != "__init__" && !isSubfolder(folder, entry) && (suffix == ".py" || files[name] == "") {
				files[name] = filepath.Join(folder, entry.Name())
			}
		}
		return files
	})
}

type listingKey struct {
	kind   Kind
	folder string
}
