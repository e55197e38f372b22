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

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/varsdir"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// folder is a folder that may hold group_vars and host_vars. Each file is read once, unless it is renewed.
type folder struct {
	inv           *Inventory
	dir           string
	info          fs.FileInfo
	runs          func(sources.VarsPlugin) bool // picks those whose turn it is
	groups, hosts varsFolder
}

// varsFolder is one group_vars or host_vars.
type varsFolder struct {
	path    string
	kind    Kind
	ofHosts bool
	endings varsdir.Endings
	yaml    yaml11.Options
	owners  map[string]*ownerFiles // by group or host name; listing once saves four failed look-ups a host

	isMissing bool
	checked   map[string]int // the moment at which each owner's files were last looked at; see Kept
}

// ownerFiles is what a varsFolder holds for one group or host.
type ownerFiles struct {
	only  string // the name of its one entry, if that is a plain file
	files []*varsFile
	found bool
}

type varsFile struct {
	path  string
	bytes func() ([]byte, error)
	layer func() (*Layer, error)
}

// AddFolder adds the group_vars and host_vars in dir, above those of the earlier folders.
func (b Builder) AddFolder(dir string, o yaml11.Options) (err error) {
	b.inv.folders, err = b.inv.appendFolder(b.inv.folders, dir, o)
	return err
}

// appendFolder leaves out a folder that would only repeat the last one.
func (inv *Inventory) appendFolder(folders []*folder, dir string, o yaml11.Options) ([]*folder, error) {
	if n := len(folders); n > 0 && folders[n-1].isAt(dir) {
		return folders, nil
	}
	opened, err := inv.openFolder(dir, InventoryFolder, o)
	if err != nil {
		return folders, err
	}
	return append(folders, opened), nil
}

// SetPlaybookDir names the playbook's folder, whose group_vars and host_vars then count.
func (inv *Inventory) SetPlaybookDir(dir string, o yaml11.Options) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	var playbook []*folder
	// A folder that is also the last inventory folder would only repeat itself.
	if n := len(inv.folders); n == 0 || !inv.folders[n-1].isAt(dir) || !slices.Equal(inv.settings.Precedence, defaultPrecedence()) {
		if len(inv.playbook) > 0 && inv.playbook[0].isAt(dir) {
			return nil
		}
		opened, err := inv.openFolder(dir, PlaybookFolder, o)
		if err != nil {
			return err
		}
		playbook = []*folder{opened}
	}
	inv.playbook = playbook
	inv.forgetInherited()
	return nil
}

func (inv *Inventory) openFolder(dir string, kind Kind, o yaml11.Options) (*folder, error) {
	info, _ := os.Stat(dir) // a folder that is missing has no variables, and is the same as no other
	opened := &folder{
		inv: inv, dir: dir, info: info, runs: onDemand,
		groups: varsFolder{path: filepath.Join(dir, "group_vars"), kind: kind, endings: inv.settings.Endings, yaml: o},
		hosts:  varsFolder{path: filepath.Join(dir, "host_vars"), kind: kind, endings: inv.settings.Endings, yaml: o, ofHosts: true},
	}
	if inv.settings.NoFolders {
		return opened, nil
	}
	return opened, errors.Join(opened.groups.list(), opened.hosts.list())
}

func (f *folder) isAt(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && os.SameFile(f.info, info)
}

func (f *varsFolder) list() error {
	entries, err := os.ReadDir(f.path)
	if errors.Is(err, syscall.ENOTDIR) {
		f.warn(f.path + ": ignored, because it is not a directory")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return textfile.Failed(f.path, err)
	}
	f.isMissing, f.checked = err != nil, map[string]int{}
	f.owners = make(map[string]*ownerFiles, len(entries))
	for _, entry := range entries {
		for _, ending := range f.endings {
			owner, fits := strings.CutSuffix(entry.Name(), ending)
			if fits && f.owners[owner] == nil && entry.Type().IsRegular() {
				f.owners[owner] = &ownerFiles{only: entry.Name()}
			} else if fits {
				f.owners[owner] = &ownerFiles{}
			}
		}
	}
	return nil
}

func (f *varsFolder) warn(message string) {
	if f.yaml.Log != nil {
		f.yaml.Log.Warn(message)
	}
}

func (f *varsFolder) filesOf(owner string) (_ []*varsFile, err error) {
	held := f.owners[owner]
	if held == nil && strings.Contains(owner, "/") && filepath.IsLocal(owner) {
		held = &ownerFiles{}
		f.owners[owner] = held
	}
	if held == nil {
		return nil, nil
	}
	if held.found {
		return held.files, nil
	}
	paths := []string{filepath.Join(f.path, held.only)}
	if held.only == "" {
		if paths, err = f.endings.Find(f.path, owner); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		held.files = append(held.files, f.file(path, owner, func() ([]byte, error) { return textfile.Read(path) }))
	}
	held.found = true
	return held.files, nil
}

func (f *varsFolder) file(path, owner string, read func() ([]byte, error)) *varsFile {
	file := &varsFile{path: path, bytes: sync.OnceValues(read)}
	file.layer = sync.OnceValues(func() (*Layer, error) { return f.parse(file, owner) })
	return file
}

func (f *varsFolder) parse(file *varsFile, owner string) (*Layer, error) {
	raw, err := file.bytes()
	if err != nil {
		return nil, err
	}
	document, err := yaml11.Decode(raw, file.path, f.yaml)
	if err != nil {
		return nil, err
	}
	vars, err := document.Vars()
	if err != nil {
		return nil, err
	}
	layer := &Layer{
		Owner: owner, OfHost: f.ofHosts, Kind: f.kind, File: file.path, Vars: vars, Vaulted: document.Vaulted, folder: f,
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

// writeFiles writes the named owners' files to a digest. It skips a file that it can't read,
// which is an error only for a host that needs it.
func (f *varsFolder) writeFiles(w io.Writer, owners []string) {
	for _, owner := range owners {
		for _, text := range f.held(owner) {
			fmt.Fprintf(w, "%t %q %d\n%s", f.ofHosts, strings.TrimPrefix(text.path, f.path), len(text.raw), text.raw)
		}
	}
}

// Fingerprint writes, for a digest, every file of variables that applies to a group or a host.
func (inv *Inventory) Fingerprint(w io.Writer) {
	if inv.settings.NoFolders {
		return
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, folder := range inv.everyFolder() {
		folder.groups.writeFiles(w, names(inv.groups))
		folder.hosts.writeFiles(w, names(inv.hosts))
	}
}

// VarsWith returns a host's definitions, and the names of the secret ones, as they would be with dirs in the place
// of the playbook's folder. Later ones win. It serves the setting playbook_vars_root.
func (inv *Inventory) VarsWith(h *Host, dirs []string, o yaml11.Options) (vars *value.Dict, secrets []string, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	folders, err := each.Try(dirs, func(dir string) (*folder, error) {
		return inv.taskFolders.Get(dir, func() (*folder, error) { return inv.openFolder(dir, PlaybookFolder, o) })
	})
	if err != nil {
		return nil, nil, err
	}
	inherited, err := inv.groupLayers(inv.lineageOf(h), folders)
	if err != nil {
		return nil, nil, err
	}
	own, err := h.ownLayers(slices.Concat(inv.folders, folders))
	layers := slices.Concat(inherited, own)
	return Merge(layers, inv.settings.MergeHashes), secretNames(layers, inv.settings.MergeHashes), err
}
