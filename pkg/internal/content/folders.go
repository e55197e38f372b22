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
	plugins := x.legacyOf(kind)
	return slices.Concat(plugins.project.folders, plugins.configured.folders)
}

// Files returns the plugin files in the kind's Folders, in the order of search. A file of filters or tests
// may define any names, which only Python can tell.
func (x *Index) Files(kind Kind) []string {
	return each.Concat(x.Folders(kind), func(folder string) []string { return slices.Sorted(maps.Values(x.listing(kind, folder))) })
}

// listing maps the name of each plugin in a folder to its file.
type listing map[string]string

// legacyPlugins is what the folders of one kind offer.
type legacyPlugins struct {
	project, configured searchPath
	scanned             int // how many of the index's projectDirs are in project
}

// searchPath is a list of folders, with the first file for each name.
type searchPath struct {
	folders []string
	files   listing
}

func (p *searchPath) add(offers fileTest, folders ...string) {
	if p.files == nil {
		p.files = listing{}
	}
	for _, folder := range folders {
		if !system.IsDir(folder) {
			continue
		}
		p.folders = append(p.folders, folder)
		for name, path := range list(folder, offers) {
			if p.files[name] == "" {
				p.files[name] = path
			}
		}
	}
}

// legacyOf brings a kind's folders up to date. The caller holds the lock.
func (x *Index) legacyOf(kind Kind) *legacyPlugins {
	plugins := x.legacy[kind]
	if plugins == nil {
		plugins = &legacyPlugins{}
		plugins.configured.add(x.fileTest(kind), x.configuredFolders(kind)...)
		if kind == Module {
			plugins.project.add(x.fileTest(kind), x.moduleDirs...)
		}
		x.legacy[kind] = plugins
	}
	for _, dir := range x.projectDirs[plugins.scanned:] {
		plugins.project.add(x.fileTest(kind), filepath.Join(dir, kind.folder()))
	}
	plugins.scanned = len(x.projectDirs)
	return plugins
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

func (x *Index) listing(kind Kind, folder string) listing {
	return x.listings.Value(string(kind)+" "+folder, func() listing { return list(folder, x.fileTest(kind)) })
}

// list reads a folder. Of files with one name, .py beats the others.
func list(folder string, offers fileTest) listing {
	files := listing{}
	entries, _ := os.ReadDir(folder) // most do not exist
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		name := strings.TrimSuffix(entry.Name(), suffix)
		if name == "__init__" || isSubfolder(folder, entry) {
			continue
		}
		if offers(entry.Name()) && (suffix == ".py" || files[name] == "") {
			files[name] = filepath.Join(folder, entry.Name())
		}
	}
	return files
}

// fileTest reports whether a file of some name is a plugin.
type fileTest func(name string) bool

// fileTest returns a kind's. A module may have any ending that the settings do not rule out; other plugins are Python.
func (x *Index) fileTest(kind Kind) fileTest {
	if kind != Module {
		return func(name string) bool { return filepath.Ext(name) == ".py" }
	}
	ignored := x.config.List(setting.Of("MODULE_IGNORE_EXTS"))
	return func(name string) bool {
		return !slices.ContainsFunc(ignored, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
}
