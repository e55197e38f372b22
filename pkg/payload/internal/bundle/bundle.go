// Package bundle zips Python modules with the module_utils that they import and our launcher.
//
// A zip depends only on the sources in it, so equal sources give equal bytes. It is built once:
// the cache remembers which files were read or looked for, and a stat of each tells if it still holds.
package bundle

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/hostpython"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
)

const (
	launcher = "fleetpipe_payload"
	// Entry is the module whose main(task) runs a job.
	Entry = launcher + ".launch"
)

// Request says what to pack.
type Request struct {
	Modules []*modules.Module
	// Extras names the optional files of the launcher that are needed, such as the host's half of an action.
	Extras []string
	// Verbatim keeps comments and documentation, for a person to read.
	Verbatim bool
}

// Bundle is a finished zip.
type Bundle struct {
	Digest string
	// Preload lists the modules that every job imports.
	Preload []string
	// Runtime is a digest of those modules and of all that they import.
	Runtime string
	// Respawns says that a module may start another Python, which needs the zip as a file.
	Respawns bool
	// Tidy says that the zip holds only the files of a tested ansible-core, and only modules from tidyModules.
	Tidy bool
	// Shortcuts names the launcher's shortcut for each module that has one, by the module's import name.
	Shortcuts map[string]string

	Data   []byte `json:"-"`
	Cached bool   `json:"-"` // the cache holds Data under Digest
}

// build gathers and zips the sources. The closure notes what it reads.
func build(c *closure, request Request) (*Bundle, error) {
	bundle := &Bundle{}
	var err error
	if bundle.Preload, err = c.addRuntime(); err != nil {
		return nil, err
	}
	shared := slices.Sorted(maps.Keys(c.members))
	for _, extra := range request.Extras {
		if err := c.addLauncher(launcher + "." + extra); err != nil {
			return nil, err
		}
	}
	for _, module := range request.Modules {
		if err := c.addModule(module); err != nil {
			return nil, err
		}
	}
	if bundle.Shortcuts, err = c.addShortcuts(request.Modules); err != nil {
		return nil, err
	}
	if !request.Verbatim {
		c.strip()
	}
	runtime := sha256.New()
	for _, name := range shared {
		fmt.Fprintf(runtime, "%s %d %s", name, len(c.members[name].source), c.members[name].source)
	}
	bundle.Runtime = hex.EncodeToString(runtime.Sum(nil)[:8])
	bundle.Respawns = c.members[coreUtils+".common.respawn"] != nil
	bundle.Tidy = c.finder.Content.IsTested() && c.isTidy(request.Modules)
	bundle.Data, err = c.zip()
	return bundle, err
}

// tidyModules work on files. Unless they are given a validate command, they run no code of the
// user's, leave no process behind, and keep nothing outside Ansible's own globals.
var tidyModules = []string{"blockinfile", "copy", "file", "find", "lineinfile", "ping", "replace", "slurp", "stat", "tempfile"}

func (c *closure) isTidy(requested []*modules.Module) bool {
	for _, m := range c.members {
		if !m.core {
			return false
		}
	}
	return !slices.ContainsFunc(requested, func(module *modules.Module) bool {
		return !slices.Contains(tidyModules, strings.TrimPrefix(module.Import, "ansible.modules."))
	})
}

// addRuntime takes in what every module needs, and returns the names to import ahead of time.
func (c *closure) addRuntime() (preload []string, err error) {
	for _, name := range []string{
		coreUtils + ".basic",
		// Since ansible-core 2.19. No scan finds the profiles, whose names are computed.
		coreUtils + "._internal._ansiballz._loader",
		coreUtils + "._internal._json._profiles._module_legacy_c2m",
		coreUtils + "._internal._json._profiles._module_legacy_m2c",
	} {
		found, err := c.addUtility(name)
		if err != nil {
			return nil, err
		}
		if found {
			preload = append(preload, name)
		}
	}
	ours := []string{Entry}
	if c.finder.Content.IsTested() {
		ours = append(ours, shortcuts) // importing it is what turns it on
	}
	for _, name := range ours {
		if err := c.addLauncher(name); err != nil {
			return nil, err
		}
	}
	return append(preload, ours...), nil
}

// addLauncher takes in one of our own files or packages, its parents, and those of ours that it imports.
func (c *closure) addLauncher(name string) error {
	if name == "" || c.members[name] != nil {
		return nil
	}
	if err := c.addLauncher(parentOf(name)); err != nil || c.members[name] != nil { // the parent may import it
		return err
	}
	info, err := fs.Stat(hostpython.Launcher, strings.ReplaceAll(name, ".", "/"))
	m := &member{name: name, isPackage: err == nil && info.IsDir(), core: true}
	source, err := hostpython.Launcher.ReadFile(m.path())
	if err != nil {
		return err
	}
	m.source = string(source)
	if err := c.add(m); err != nil {
		return err
	}
	for _, statement := range m.scan.Imports {
		if statement.Level > 0 && !statement.Nested {
			if err := c.addLauncher(absoluteName(m, statement)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *closure) addModule(module *modules.Module) error {
	c.module = module.Import
	c.exists(module.File)
	source, err := module.File.Read() // again, so that it is no older than its stamp
	if err != nil {
		return err
	}
	return c.add(&member{
		name: module.Import, origin: module.File, core: strings.HasPrefix(module.Import, "ansible.modules."),
		source: strings.ReplaceAll(string(source), modules.CommonMarker, "from ansible.module_utils.basic import *"),
	})
}

// strip drops the prose that a host would only have to receive and compile. Files from outside
// ansible-core keep theirs, since they may read it.
func (c *closure) strip() {
	for _, m := range c.members {
		if m.core {
			m.source = m.scan.Stripped()
		}
	}
}

func (c *closure) zip() ([]byte, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	files := maps.Clone(c.embedded)
	for _, m := range c.members {
		files[m.path()] = m.source
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := c.memo.addTo(archive, path, files[path]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}

// Files lists the paths in a zip.
func Files(data []byte) ([]string, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return each.Map(archive.File, func(file *zip.File) string { return file.Name }), nil
}
