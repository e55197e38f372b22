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

// directory is a place that may hold group_vars and host_vars. Each file is read once, unless it is renewed.
type directory struct {
	inv           *Inventory
	dir           string
	info          fs.FileInfo
	runs          func(sources.VarsPlugin) bool // picks those whose turn it is
	groups, hosts varsDir
}

// varsDir is one group_vars or host_vars.
type varsDir struct {
	path    string
	kind    Kind
	ofHosts bool
	endings varsdir.Endings
	yaml    yaml11.Options
	owners  map[string]*ownerFiles // by group or host name; listing once saves four failed look-ups a host

	isMissing bool           // or turned off
	checked   map[string]int // the moment at which each owner's files were last looked at; see Kept
}

// ownerFiles is what a varsDir holds for one group or host.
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

// AddDir adds the group_vars and host_vars in dir, above those of the earlier directories.
func (b Builder) AddDir(dir string, o yaml11.Options) (err error) {
	b.inv.directories, err = b.inv.appendDir(b.inv.directories, dir, o)
	return err
}

// appendDir leaves out a directory that would only repeat the last one.
func (inv *Inventory) appendDir(directories []*directory, dir string, o yaml11.Options) ([]*directory, error) {
	if n := len(directories); n > 0 && directories[n-1].isAt(dir) {
		return directories, nil
	}
	opened, err := inv.openDir(dir, InventoryDir, o)
	if err != nil {
		return directories, err
	}
	return append(directories, opened), nil
}

// SetPlaybookDir names the playbook's directory, whose group_vars and host_vars then count.
func (inv *Inventory) SetPlaybookDir(dir string, o yaml11.Options) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	var playbook []*directory
	// A directory that is also the last inventory directory would only repeat itself.
	if n := len(inv.directories); n == 0 || !inv.directories[n-1].isAt(dir) || !slices.Equal(inv.settings.Precedence, defaultPrecedence()) {
		if len(inv.playbook) > 0 && inv.playbook[0].isAt(dir) {
			return nil
		}
		opened, err := inv.openDir(dir, PlaybookDir, o)
		if err != nil {
			return err
		}
		playbook = []*directory{opened}
	}
	inv.playbook = playbook
	inv.forgetInherited()
	return nil
}

func (inv *Inventory) openDir(dir string, kind Kind, o yaml11.Options) (*directory, error) {
	info, _ := os.Stat(dir) // a directory that is missing has no variables, and is the same as no other
	opened := &directory{
		inv: inv, dir: dir, info: info, runs: onDemand,
		groups: varsDir{path: filepath.Join(dir, "group_vars"), kind: kind, endings: inv.settings.Endings, yaml: o},
		hosts:  varsDir{path: filepath.Join(dir, "host_vars"), kind: kind, endings: inv.settings.Endings, yaml: o, ofHosts: true},
	}
	if inv.settings.NoDirs {
		opened.groups.isMissing, opened.hosts.isMissing = true, true
		return opened, nil
	}
	return opened, errors.Join(opened.groups.list(), opened.hosts.list())
}

func (d *directory) isAt(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && os.SameFile(d.info, info)
}

func (d *varsDir) list() error {
	entries, err := os.ReadDir(d.path)
	if errors.Is(err, syscall.ENOTDIR) {
		d.warn(d.path + ": ignored, because it is not a directory")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return textfile.Failed(d.path, err)
	}
	d.isMissing, d.checked = err != nil, map[string]int{}
	d.owners = make(map[string]*ownerFiles, len(entries))
	for _, entry := range entries {
		for _, ending := range d.endings {
			owner, fits := strings.CutSuffix(entry.Name(), ending)
			if fits && d.owners[owner] == nil && entry.Type().IsRegular() {
				d.owners[owner] = &ownerFiles{only: entry.Name()}
			} else if fits {
				d.owners[owner] = &ownerFiles{}
			}
		}
	}
	return nil
}

func (d *varsDir) warn(message string) {
	if d.yaml.Log != nil {
		d.yaml.Log.Warn(message)
	}
}

func (d *varsDir) filesOf(owner string) (_ []*varsFile, err error) {
	held := d.owners[owner]
	if held == nil && !d.isMissing && strings.Contains(owner, "/") && filepath.IsLocal(owner) {
		held = &ownerFiles{}
		d.owners[owner] = held
	}
	if held == nil {
		return nil, nil
	}
	if held.found {
		return held.files, nil
	}
	paths := []string{filepath.Join(d.path, held.only)}
	if held.only == "" {
		if paths, err = d.endings.Find(d.path, owner); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		held.files = append(held.files, d.file(path, owner, func() ([]byte, error) { return textfile.Read(path) }))
	}
	held.found = true
	return held.files, nil
}

func (d *varsDir) file(path, owner string, read func() ([]byte, error)) *varsFile {
	file := &varsFile{path: path, bytes: sync.OnceValues(read)}
	file.layer = sync.OnceValues(func() (*Layer, error) { return d.parse(file, owner) })
	return file
}

func (d *varsDir) parse(file *varsFile, owner string) (*Layer, error) {
	raw, err := file.bytes()
	if err != nil {
		return nil, err
	}
	document, err := yaml11.Decode(raw, file.path, d.yaml)
	if err != nil {
		return nil, err
	}
	vars, err := document.Vars()
	if err != nil {
		return nil, err
	}
	layer := &Layer{
		Owner: owner, OfHost: d.ofHosts, Kind: d.kind, File: file.path, Vars: vars, Vaulted: document.Vaulted, directory: d,
		LineOf: func(name string) int { return document.KeyLine(vars, name) },
	}
	if vars.Has(PriorityVariable) && !d.ofHosts {
		d.warn(fmt.Sprintf("%s: %s orders groups only when it is set in an inventory source", layer.Place(PriorityVariable), PriorityVariable))
	}
	return layer, nil
}

func (d *varsDir) appendLayers(layers []*Layer, owner string) ([]*Layer, error) {
	files, err := d.filesOf(owner)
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
func (d *varsDir) writeFiles(w io.Writer, owners []string) {
	for _, owner := range owners {
		for _, text := range d.held(owner) {
			fmt.Fprintf(w, "%t %q %d\n%s", d.ofHosts, strings.TrimPrefix(text.path, d.path), len(text.raw), text.raw)
		}
	}
}

// Fingerprint writes, for a digest, every file of variables that applies to a group or a host.
func (inv *Inventory) Fingerprint(w io.Writer) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, dir := range inv.everyDir() {
		dir.groups.writeFiles(w, names(inv.groups))
		dir.hosts.writeFiles(w, names(inv.hosts))
	}
}

// VarsWith returns a host's definitions, and the names of the secret ones, as they would be with dirs in the place
// of the playbook's directory. Later ones win. It serves the setting playbook_vars_root.
func (inv *Inventory) VarsWith(h *Host, dirs []string, o yaml11.Options) (vars *value.Dict, secrets []string, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	directories, err := each.Try(dirs, func(dir string) (*directory, error) {
		return inv.taskDirs.Get(dir, func() (*directory, error) { return inv.openDir(dir, PlaybookDir, o) })
	})
	if err != nil {
		return nil, nil, err
	}
	inherited, err := inv.groupLayers(inv.lineageOf(h), directories)
	if err != nil {
		return nil, nil, err
	}
	own, err := h.ownLayers(slices.Concat(inv.directories, directories))
	layers := slices.Concat(inherited, own)
	return Merge(layers, inv.settings.MergeHashes), secretNames(layers, inv.settings.MergeHashes), err
}
