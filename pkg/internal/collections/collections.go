// Package collections finds the installed ansible-core and the collections, and reads their routing.
package collections

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
)

// Builtin is the name under which ansible-core's own content is a collection.
const Builtin = "ansible.builtin"

// Options say where to look.
type Options struct {
	AnsibleRoot string // found from the ansible program on PATH if empty
	PlaybookDir string // its collections folder comes first
	Config      *ansiblecfg.Config
	Cache       *cache.Cache // remembers routes, whose tables are slow to parse; may be nil
}

// Installation is the Ansible content on this machine. It is safe for concurrent use.
type Installation struct {
	Root    string // the folder of the ansible package, or "" if there is none
	Version string // such as "2.20.3"
	Python  string // the interpreter that it was installed for, if that is known
	Program string // the ansible program on PATH, even if that led to no Root

	paths  []string // each ends in ansible_collections
	cache  *cache.Cache
	tables sync.Map // collection name to *table
}

// Find looks for ansible-core and the collection folders. Finding none is no error.
func Find(options Options) (*Installation, error) {
	in := &Installation{cache: options.Cache}
	if options.AnsibleRoot != "" {
		var err error
		if in.Root, err = givenRoot(options.AnsibleRoot); err != nil {
			return nil, err
		}
	} else if program, err := exec.LookPath("ansible"); err == nil {
		in.Program = program
		in.Root, in.Python = rootOfProgram(program)
	}
	if in.Root != "" {
		in.Version = versionOf(in.Root)
	}
	folders, scanPython, err := configuredFolders(options.Config)
	if err != nil {
		return nil, err
	}
	folders = append([]string{filepath.Join(options.PlaybookDir, "collections")}, folders...)
	if scanPython {
		folders = append(folders, in.pythonPath()...)
	}
	for _, folder := range folders {
		if filepath.Base(folder) != "ansible_collections" {
			folder = filepath.Join(folder, "ansible_collections")
		}
		if folder, err := filepath.Abs(folder); err == nil && isDir(folder) {
			in.paths = append(in.paths, folder)
		}
	}
	return in, nil
}

func configuredFolders(config *ansiblecfg.Config) (folders []string, scanPython bool, err error) {
	home := config.Path(ansiblecfg.Defaults("home", "ANSIBLE_HOME", "~/.ansible"))
	folders = config.Paths(ansiblecfg.Setting{
		Env:     []string{"ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_COLLECTIONS_PATHS"},
		INI:     []string{"defaults.collections_path", "defaults.collections_paths"},
		Default: home + "/collections:/usr/share/ansible/collections",
	}, ":")
	scanPython, err = config.Bool(ansiblecfg.Defaults("collections_scan_sys_path", "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH", "true"))
	return folders, scanPython, err
}

// pythonPath lists the folders that Ansible's own Python would import from.
func (in *Installation) pythonPath() []string {
	folders := filepath.SplitList(os.Getenv("PYTHONPATH"))
	if home, err := os.UserHomeDir(); err == nil && in.Python != "" {
		folders = append(folders, filepath.Join(home, ".local/lib", versionedName(in.Python), "site-packages"))
	}
	if in.Root != "" {
		folders = append(folders, filepath.Dir(in.Root))
	}
	return folders
}

// Dir returns the folder of a collection such as "community.general".
func (in *Installation) Dir(collection string) (dir string, ok bool) {
	namespace, name, _ := strings.Cut(collection, ".")
	if !isIdentifier(namespace) || !isIdentifier(name) {
		return "", false
	}
	for _, path := range in.paths {
		if dir := filepath.Join(path, namespace, name); isDir(dir) {
			return dir, true
		}
	}
	return "", false
}

// Split parts a full name such as "community.general.ufw" into its collection and the rest.
func Split(name string) (collection, rest string, ok bool) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 || !isIdentifier(parts[0]) || !isIdentifier(parts[1]) || parts[2] == "" || strings.Contains(name, "/") {
		return "", "", false
	}
	return parts[0] + "." + parts[1], parts[2], true
}

func isIdentifier(word string) bool {
	return word != "" && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
