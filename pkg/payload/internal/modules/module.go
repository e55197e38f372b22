// Package modules tells what a task's module name means, reads the module, and tells how it is run.
package modules

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
)

// Style is how a module takes its arguments.
type Style int

// The styles that Ansible tells apart.
const (
	Python     Style = iota // imports module_utils, and runs from a zip
	Binary                  // a JSON file, named in its first argument
	WantJSON                // a script, likewise
	JSONArgs                // a script with a marker that the JSON replaces
	KeyValue                // a script that reads a file of k=v words
	PowerShell              // Windows only
)

// Markers in a module's text.
const (
	CommonMarker   = "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>"
	JSONArgsMarker = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"
)

// Module is what a name in a task stands for.
type Module struct {
	// Names holds the full name of each step to the module: the redirects, and last its own.
	Names []string
	// Action is the short name of ansible-core's action plugin that takes the task, if one does.
	// Such a module has no file: the action decides what to run.
	Action string
	// Plugin is the Python action plugin that takes the task, if it has a Path. Then too there is no file.
	Plugin content.Plugin

	File   File
	Import string // its dotted name in a zip
	Source []byte
	Style  Style
}

// Name returns the module's full name.
func (m *Module) Name() string {
	return m.Names[len(m.Names)-1]
}

// Shebang returns the words of the first line, if that names an interpreter.
func (m *Module) Shebang() []string {
	line, _, _ := bytes.Cut(m.Source, []byte("\n"))
	if command, ok := bytes.CutPrefix(line, []byte("#!")); ok {
		return strings.Fields(string(command))
	}
	return nil
}

// File is a file on the disk, or one in FS if that is set.
type File struct {
	FS   fs.FS
	Path string
}

// Read returns the file's content.
func (f File) Read() ([]byte, error) {
	if f.FS != nil {
		return fs.ReadFile(f.FS, f.Path)
	}
	return os.ReadFile(f.Path)
}

// Exists reports whether the file can be found.
func (f File) Exists() bool {
	if f.FS == nil {
		return system.Exists(f.Path)
	}
	_, err := fs.Stat(f.FS, f.Path)
	return err == nil
}

// Join returns the file at a relative path below f.
func (f File) Join(relative string) File {
	if f.Path == "" {
		return File{f.FS, relative}
	}
	return File{f.FS, f.Path + "/" + relative}
}

func styleOf(source []byte) Style {
	holds := func(marker string) bool { return bytes.Contains(source, []byte(marker)) }
	switch {
	case slices.ContainsFunc(source[:min(len(source), 1024)], isControl):
		return Binary
	case importsModuleUtils(source) || holds(CommonMarker):
		return Python
	case holds("# POWERSHELL_COMMON") || powerShellRequirement().Match(source):
		return PowerShell
	case holds(JSONArgsMarker):
		return JSONArgs
	case holds("WANT_JSON"):
		return WantJSON
	}
	return KeyValue
}

func isControl(c byte) bool {
	return c == 0x7f || c < ' ' && !strings.ContainsRune("\a\b\t\n\f\r\x1b", rune(c))
}

var (
	powerShellRequirement = once.Regexp(`(?i)#(Requires -(Module|Version)|AnsibleRequires )`)
	moduleUtilsImport     = once.Regexp(`(from|import) +(ansible\.|ansible_collections\.\w+\.\w+\.plugins\.|\.\.+ *)module_utils`)
)

func importsModuleUtils(source []byte) bool {
	for line := range bytes.Lines(source) {
		if bytes.Contains(line, []byte("module_utils")) && moduleUtilsImport().Match(line) {
			return true
		}
	}
	return false
}
