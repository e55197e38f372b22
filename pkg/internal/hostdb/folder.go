package hostdb

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/fleetpipe/fleetpipe/pkg/internal/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/varsdir"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml11"
)

// Folder is a folder that may hold group_vars and host_vars. Each file is read at most once.
type Folder struct {
	info          fs.FileInfo
	groups, hosts *varsFolder
}

// FolderOptions says how to read a Folder.
type FolderOptions struct {
	Kind    Kind
	Endings varsdir.Endings
	YAML    yaml11.Options
}

// varsFolder is one group_vars or host_vars.
type varsFolder struct {
	FolderOptions
	path    string
	ofHosts bool
	present map[string]bool // its entries, which saves four failed look-ups for each host
	files   map[string][]*varsFile
}

type varsFile struct {
	path  string
	bytes func() ([]byte, error)
	layer func() (*Layer, error)
}

// OpenFolder lists the group_vars and host_vars in dir, either of which may be missing.
func OpenFolder(dir string, o FolderOptions) (*Folder, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, textfile.Failed(dir, err)
	}
	folder := &Folder{
		info:   info,
		groups: &varsFolder{FolderOptions: o, path: filepath.Join(dir, "group_vars")},
		hosts:  &varsFolder{FolderOptions: o, path: filepath.Join(dir, "host_vars"), ofHosts: true},
	}
	if err := folder.groups.list(); err != nil {
		return nil, err
	}
	return folder, folder.hosts.list()
}

func (f *Folder) isSame(other *Folder) bool {
	return os.SameFile(f.info, other.info)
}

func (f *varsFolder) list() error {
	entries, err := os.ReadDir(f.path)
	if errors.Is(err, syscall.ENOTDIR) {
		f.warn(f.path + ": ignored, because it is not a folder")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return textfile.Failed(f.path, err)
	}
	f.present, f.files = make(map[string]bool, len(entries)), map[string][]*varsFile{}
	for _, entry := range entries {
		f.present[entry.Name()] = true
	}
	return nil
}

func (f *varsFolder) warn(message string) {
	if f.YAML.Log != nil {
		f.YAML.Log.Warn(message)
	}
}

func (f *varsFolder) filesOf(owner string) ([]*varsFile, error) {
	if files, known := f.files[owner]; known || len(f.present) == 0 {
		return files, nil
	}
	isNested := strings.Contains(owner, "/") && filepath.IsLocal(owner)
	if !isNested && !slices.ContainsFunc(f.Endings, func(ending string) bool { return f.present[owner+ending] }) {
		return nil, nil
	}
	paths, err := f.Endings.Find(f.path, owner)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		file := &varsFile{path: path, bytes: sync.OnceValues(func() ([]byte, error) { return textfile.Read(path) })}
		file.layer = sync.OnceValues(func() (*Layer, error) { return f.parse(file, owner) })
		f.files[owner] = append(f.files[owner], file)
	}
	return f.files[owner], nil
}

func (f *varsFolder) parse(file *varsFile, owner string) (*Layer, error) {
	raw, err := file.bytes()
	if err != nil {
		return nil, err
	}
	document, err := yaml11.Decode(raw, file.path, f.YAML)
	if err != nil {
		return nil, err
	}
	vars, err := document.Vars()
	if err != nil {
		return nil, err
	}
	layer := &Layer{
		Owner: owner, OfHost: f.ofHosts, Kind: f.Kind, File: file.path, Vars: vars, Vaulted: document.Vaulted,
		LineOf: func(name string) int { return document.KeyLine(vars, name) },
	}
	if vars.Has(PriorityVariable) && !f.ofHosts {
		f.warn(fmt.Sprintf("%s: %s orders groups only when it is set in an inventory source", layer.Place(PriorityVariable), PriorityVariable))
	}
	return layer, nil
}

func (f *varsFolder) appendLayers(layers []*Layer, owner string) ([]*Layer, error) {
	files, err := f.filesOf(owner)
	for _, file := range files {
		layer, err := file.layer()
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, err
}

// writeFiles passes over what it can't read: that is an error only for whoever needs the file.
func (f *varsFolder) writeFiles(w io.Writer, owners []string) {
	for _, owner := range owners {
		files, _ := f.filesOf(owner)
		for _, file := range files {
			raw, _ := file.bytes()
			fmt.Fprintf(w, "%t %q %d\n%s", f.ofHosts, strings.TrimPrefix(file.path, f.path), len(raw), raw)
		}
	}
}

// SetPlaybookFolder replaces the playbook's folder. Nil stands for none.
func (inv *Inventory) SetPlaybookFolder(folder *Folder) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.playbook = folder
	clear(inv.lineages)
	clear(inv.inherited)
}

// Fingerprint writes, for a digest, every file of variables that applies to a group or a host.
func (inv *Inventory) Fingerprint(w io.Writer) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, folder := range inv.everyFolder() {
		folder.groups.writeFiles(w, names(inv.groups))
		folder.hosts.writeFiles(w, names(inv.hosts))
	}
}
