package modules

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/collections"
)

// UtilityFolders returns the custom module_utils folders that exist, in the order of search.
func (f *Finder) UtilityFolders() []File {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	folders := append(f.inProjects("module_utils"), f.configured("module_utils", "ANSIBLE_MODULE_UTILS", "module_utils")...)
	return slices.DeleteFunc(folders, func(folder File) bool {
		_, err := folder.Stat()
		return err != nil
	})
}

func (f *Finder) libraryFolders() []File {
	var folders []File
	for _, dir := range f.Libraries {
		if dir, err := filepath.Abs(dir); err == nil {
			folders = append(folders, File{Path: dir})
		}
	}
	return slices.Concat(folders, f.inProjects("library"), withSubfolders(f.configured("library", "ANSIBLE_LIBRARY", "modules")))
}

func (f *Finder) actionFolders() []File {
	return append(f.inProjects("action_plugins"), withSubfolders(f.configured("action_plugins", "ANSIBLE_ACTION_PLUGINS", "action"))...)
}

func (f *Finder) inProjects(name string) []File {
	folders := make([]File, len(f.projects))
	for i, dir := range f.projects {
		folders[i].Path = filepath.Join(dir, name)
	}
	return folders
}

// configured returns the folders of one of Ansible's plugin path settings.
func (f *Finder) configured(key, env, kind string) []File {
	home := f.Config.Path(ansiblecfg.Defaults("home", "ANSIBLE_HOME", "~/.ansible"))
	var folders []File
	for _, dir := range f.Config.Paths(ansiblecfg.Defaults(key, env, home+"/plugins/"+kind+":/usr/share/ansible/plugins/"+kind), ":") {
		folders = append(folders, File{Path: dir})
	}
	return folders
}

// withSubfolders puts two levels of subfolders before each folder.
func withSubfolders(folders []File) []File {
	var all []File
	for _, folder := range folders {
		children := subfolders(folder)
		all = append(all, children...)
		for _, child := range children {
			all = append(all, subfolders(child)...)
		}
		all = append(all, folder)
	}
	return all
}

func subfolders(folder File) []File {
	var found []File
	for _, entry := range entriesOf(folder) {
		if !strings.HasPrefix(entry.Name(), ".") && isFolder(folder, entry) {
			found = append(found, folder.Join(entry.Name()))
		}
	}
	return found
}

func entriesOf(folder File) (entries []fs.DirEntry) {
	if folder.FS != nil {
		entries, _ = fs.ReadDir(folder.FS, folder.Path)
	} else {
		entries, _ = os.ReadDir(folder.Path)
	}
	return entries
}

func isFolder(parent File, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	info, err := parent.Join(entry.Name()).Stat()
	return err == nil && info.IsDir()
}

// firstIn returns the first file for a plugin's name, or the zero File.
func (f *Finder) firstIn(folders []File, name string) File {
	for _, folder := range folders {
		if file, ok := f.listing(folder)[name]; ok {
			return folder.Join(file)
		}
	}
	return File{}
}

// listing maps each name that a folder offers to its file. Any suffix counts, and .py beats the others.
func (f *Finder) listing(folder File) map[string]string {
	if known, ok := f.listings[folder]; ok {
		return known
	}
	files := map[string]string{}
	for _, entry := range entriesOf(folder) {
		file := entry.Name()
		suffix := filepath.Ext(file)
		name := strings.TrimSuffix(file, suffix)
		if name == "__init__" || isClutter(suffix) || isFolder(folder, entry) {
			continue
		}
		if _, taken := files[name]; !taken || suffix == ".py" {
			files[name] = file
		}
	}
	f.listings[folder] = files
	return files
}

func isClutter(suffix string) bool {
	return strings.HasSuffix(suffix, "~") ||
		slices.Contains([]string{".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".yaml", ".yml", ".ini"}, suffix)
}

// hintFor says what to do about a name that none of the candidates resolved.
func (f *Finder) hintFor(name string, candidates []string) string {
	named, short, full := collections.Split(name)
	if !full {
		short = name
	}
	var known []string
	for _, candidate := range candidates {
		collection, _, _ := collections.Split(candidate)
		known = append(known, f.namesIn(collection)...)
	}
	nearest := spell.Nearest(short, known)
	if nearest != "" {
		nearest = "did you mean " + strings.TrimSuffix(name, short) + nearest + "?"
	}
	switch {
	case full && len(known) == 0:
		return "install its collection: ansible-galaxy collection install " + named
	case f.Installation.Root == "" && (!full || strings.HasPrefix(named, "ansible.")):
		return strings.TrimSpace(nearest + " " + InstallHint)
	}
	return nearest
}

// InstallHint is the way out when the built-in runtime lacks something.
const InstallHint = "for Ansible's modules, install ansible-core or name its folder with --ansible-root"

func (f *Finder) namesIn(collection string) []string {
	var names []string
	var folders []File
	if collection == Legacy {
		folders = f.libraryFolders()
	}
	if collection == Legacy || collection == collections.Builtin {
		folders, names = append(folders, f.Core().Join("modules")), slices.Clone(f.Actions)
	} else if dir, ok := f.Installation.Dir(collection); ok {
		folders = []File{{Path: filepath.Join(dir, "plugins/modules")}}
	}
	for _, folder := range folders {
		names = slices.AppendSeq(names, maps.Keys(f.listing(folder)))
	}
	return names
}
