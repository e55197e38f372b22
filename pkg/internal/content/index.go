// Package content finds what a project uses: the installed ansible-core, collections, roles,
// playbooks, modules and plugins. It reads names and routing, and runs nothing.
package content

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
)

// Options say where to look. The zero value works.
type Options struct {
	AnsibleRoot string // found from the ansible program on PATH if empty
	PlaybookDir string // its collections and plugin directories come first; the working directory if empty
	Config      *ansiblecfg.Config
	Cache       *cache.Cache // remembers routes, whose tables are slow to parse; may be nil
}

// Index finds content by kind and name. It lists a directory when that is first needed, and only once.
// It is safe for concurrent use.
type Index struct {
	Installation
	untested sync.Once

	config   *ansiblecfg.Config
	cache    *cache.Cache
	tables   once.Map[string, *table] // by collection
	listings once.Map[listingKey, map[string]string]

	mu             sync.Mutex
	playbookDirs   []string
	playbookPaths  []string // the collection paths in playbookDirs
	installedPaths []string // those of the settings and of Ansible's Python
	collections    map[string]string
	projectDirs    []string // of playbooks and roles
	moduleDirs     []string
	searchPaths    map[Kind]*searchPath
}

// Open looks for ansible-core and the collection paths. Finding none is no error.
func Open(o Options) (*Index, error) {
	installation, err := findInstallation(o.AnsibleRoot)
	if err != nil {
		return nil, err
	}
	x := &Index{
		Installation: installation, config: o.Config, cache: o.Cache,
		collections: map[string]string{}, searchPaths: map[Kind]*searchPath{},
	}
	dirs := o.Config.Paths(ansiblecfg.Setting{
		Env:     []string{"ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_COLLECTIONS_PATHS"},
		INI:     []string{"defaults.collections_path", "defaults.collections_paths"},
		Default: x.home() + "/collections:/usr/share/ansible/collections",
	}, ":")
	scanPython, err := o.Config.Bool(setting.Of("COLLECTIONS_SCAN_SYS_PATH"))
	if err != nil {
		return nil, err
	}
	if scanPython {
		dirs = append(dirs, x.pythonPath()...)
	}
	x.installedPaths = withCollectionPaths(nil, dirs...)
	x.AddPlaybookDir(o.PlaybookDir)
	return x, nil
}

func (x *Index) home() string {
	return x.config.Path(setting.Of("ANSIBLE_HOME"))
}

// AddPlaybookDir is AddDir for a playbook that the user named, whose collections directory counts too.
func (x *Index) AddPlaybookDir(dir string) {
	x.AddDir(dir)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.playbookDirs = withDir(x.playbookDirs, dir)
	x.playbookPaths = withCollectionPaths(x.playbookPaths, filepath.Join(dir, "collections"))
	clear(x.collections)
}

// AddDir makes the plugin directories of a playbook or role, such as library and filter_plugins, count from now on.
func (x *Index) AddDir(dir string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.projectDirs = withDir(x.projectDirs, dir)
}

// Dirs returns the directories of playbooks and roles that have been added so far, in order,
// and those of them that [Index.AddPlaybookDir] added.
func (x *Index) Dirs() (dirs, playbookDirs []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.projectDirs), slices.Clone(x.playbookDirs)
}

// AddModuleDir adds a directory of --module-path, which is searched before any library directory.
func (x *Index) AddModuleDir(dir string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.moduleDirs = withDir(x.moduleDirs, dir)
	delete(x.searchPaths, Module)
}

func withDir(dirs []string, dir string) []string {
	dir, err := filepath.Abs(dir)
	if err != nil || slices.Contains(dirs, dir) {
		return dirs
	}
	return append(dirs, dir)
}

func withCollectionPaths(paths []string, dirs ...string) []string {
	for _, dir := range dirs {
		if filepath.Base(dir) != "ansible_collections" {
			dir = filepath.Join(dir, "ansible_collections")
		}
		if system.IsDir(dir) {
			paths = withDir(paths, dir)
		}
	}
	return paths
}

// Collection returns the directory of a collection such as "community.general".
func (x *Index) Collection(name string) (dir string, installed bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if dir, known := x.collections[name]; known {
		return dir, true
	}
	if !fqcn.IsCollection(name) {
		return "", false
	}
	for _, path := range slices.Concat(x.playbookPaths, x.installedPaths) {
		if dir := filepath.Join(path, strings.Replace(name, ".", "/", 1)); system.IsDir(dir) {
			x.collections[name] = dir
			return dir, true
		}
	}
	return "", false
}

// CollectionOf returns the collection that a directory is part of, or "".
func CollectionOf(dir string) string {
	_, below, _ := strings.Cut(dir, "/ansible_collections/")
	if parts := strings.Split(below, "/"); len(parts) > 2 {
		return parts[0] + "." + parts[1]
	}
	return ""
}

// CountDirs returns the lengths of the two lists of Dirs, which only grow.
func (x *Index) CountDirs() (dirs, playbookDirs int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.projectDirs), len(x.playbookDirs)
}

// DirsWith returns those of Dirs that have a directory for one of some kinds of plugin.
func (x *Index) DirsWith(kinds ...Kind) (dirs []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, kind := range kinds {
		dirs = append(dirs, each.Map(x.searchPathOf(kind).project, filepath.Dir)...)
	}
	return each.Where(x.projectDirs, func(dir string) bool { return slices.Contains(dirs, dir) })
}
