package bundle

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/pysource"
)

const (
	coreUtils = "ansible.module_utils"
	six       = coreUtils + ".six"
	// extendPath lets a module reach the rest of an Ansible that is installed on its host.
	extendPath = "from pkgutil import extend_path\n__path__ = extend_path(__path__, __name__)\n"
)

// member is one Python file of a zip.
type member struct {
	name      string // dotted
	isPackage bool
	origin    modules.File // zero if it is made up
	source    string
	scan      *pysource.File
	core      bool // part of ansible-core or of fleetpipe, and so known not to read its own prose
}

func (m *member) path() string {
	path := strings.ReplaceAll(m.name, ".", "/")
	if m.isPackage {
		return path + "/__init__.py"
	}
	return path + ".py"
}

// closure gathers modules and all the module_utils that they import.
type closure struct {
	finder  *modules.Finder
	custom  []string // the module_utils directories of the project and the settings
	memo    *memo
	module  string // the one whose imports are being gathered
	members map[string]*member
	missing map[string]bool
	// embedded holds the content of files that are only data, by their paths in the zip.
	embedded map[string]string
	inputs   inputs
}

func newClosure(finder *modules.Finder, custom []string, memo *memo) *closure {
	return &closure{
		finder: finder, custom: custom, memo: memo, members: map[string]*member{}, missing: map[string]bool{},
		embedded: map[string]string{},
		inputs:   inputs{Files: cache.Stamps{}, Collections: map[string]string{}},
	}
}

// add takes in a file, its parent packages and its imports.
func (c *closure) add(m *member) error {
	if c.members[m.name] != nil {
		return nil
	}
	c.members[m.name] = m
	m.scan = c.memo.scan(m.source)
	if parent := parentOf(m.name); parent != "" {
		if err := c.addPackage(parent); err != nil {
			return err
		}
	}
	for _, statement := range m.scan.Imports {
		if err := c.addImport(m, statement); err != nil {
			return err
		}
	}
	return c.addEmbeds(m)
}

func (c *closure) addPackage(name string) error {
	if _, _, isUtility := splitUtility(name); isUtility {
		if found, err := c.addUtility(name); found || err != nil {
			return err
		}
	}
	m := &member{name: name, isPackage: true, core: true}
	switch name {
	case "ansible":
		m.source = extendPath + fmt.Sprintf("__version__ = %q\n__author__ = \"Ansible, Inc.\"\n", c.finder.Content.Version)
	case coreUtils:
		m.source = extendPath
	}
	return c.add(m)
}

func (c *closure) addImport(importer *member, statement pysource.Import) error {
	origin := absoluteName(importer, statement)
	names := []string{origin}
	if statement.Name != "" { // it may be a file of its own, or only an attribute
		names = []string{origin + "." + statement.Name, origin}
	}
	if strings.HasPrefix(names[0], six+".") {
		names = []string{six}
	}
	wanted := ""
	for _, name := range names {
		if _, _, isUtility := splitUtility(name); isUtility {
			if found, err := c.addUtility(name); found || err != nil {
				return err
			}
			wanted = name
		}
	}
	if wanted == "" || statement.Nested {
		return nil
	}
	return diag.Place{File: importer.origin.Path, Line: statement.Line}.Wrap(c.missingUtility(wanted))
}

// missingUtility returns the error for a utility that is imported but cannot be found.
func (c *closure) missingUtility(name string) error {
	collection, _, _ := splitUtility(name)
	err := phrase.Errorf(phrase.NoUtility+": cannot find %s, which is imported here", c.module, name)
	if collection == fqcn.Builtin && c.finder.Content.Root == "" {
		return diag.WithHint(err, content.InstallHint)
	}
	if collection == fqcn.Builtin {
		return diag.WithHint(err, "a utility of your own belongs in a module_utils directory beside library")
	}
	if _, installed := c.finder.Content.Collection(collection); !installed {
		return diag.WithHint(phrase.Errorf("%w: "+phrase.NoUtilityCollection, err, collection), "ansible-galaxy collection install "+collection)
	}
	return err
}

func absoluteName(importer *member, statement pysource.Import) string {
	if statement.Level == 0 {
		return statement.Module
	}
	base := importer.name
	if importer.isPackage {
		base += ".__init__"
	}
	for range statement.Level {
		base = parentOf(base)
	}
	return strings.TrimSuffix(base+"."+statement.Module, ".")
}

func parentOf(name string) string {
	return name[:max(0, strings.LastIndexByte(name, '.'))]
}

// splitUtility parts the name of something inside a module_utils package.
func splitUtility(name string) (collection, relative string, ok bool) {
	if relative, ok := strings.CutPrefix(name, coreUtils+"."); ok {
		return fqcn.Builtin, relative, true
	}
	parts := strings.SplitN(name, ".", 6)
	if len(parts) < 6 || parts[0] != "ansible_collections" || parts[3] != "plugins" || parts[4] != "module_utils" {
		return "", "", false
	}
	return parts[1] + "." + parts[2], parts[5], true
}

func (c *closure) addUtility(name string) (found bool, err error) {
	if c.members[name] != nil || c.missing[name] {
		return !c.missing[name], nil
	}
	m, err := c.findUtility(name)
	if m == nil || err != nil {
		c.missing[name] = true
		return false, err
	}
	return true, c.add(m)
}

func (c *closure) findUtility(name string) (*member, error) {
	collection, relative, _ := splitUtility(name)
	path := strings.ReplaceAll(relative, ".", "/")
	if strings.HasPrefix(name, coreUtils) {
		if m, err := c.readCore(name, path); m != nil || err != nil {
			return m, err
		}
		return c.redirect(name, collection, relative)
	}
	dir, installed := c.finder.Content.Collection(collection)
	c.inputs.Collections[collection] = dir
	if !installed {
		return nil, nil
	}
	if m, err := c.redirect(name, collection, relative); m != nil || err != nil {
		return m, err
	}
	file := modules.File{Path: dir + "/plugins/module_utils/" + path}
	m, err := c.read(name, file)
	if m == nil && err == nil && c.exists(file) { // in a collection, any directory is a package
		m = &member{name: name, isPackage: true}
	}
	return m, err
}

// readCore returns a utility from the custom directories, or else from ansible-core, or nil.
func (c *closure) readCore(name, path string) (*member, error) {
	for _, dir := range c.custom {
		if m, err := c.read(name, modules.File{Path: dir}.Join(path)); m != nil || err != nil {
			return m, err
		}
	}
	m, err := c.read(name, c.finder.Core().Join("module_utils/"+path))
	if m != nil {
		m.core = true
	}
	return m, err
}

// read returns the package or else the file at a path that has no suffix, or nil.
func (c *closure) read(name string, base modules.File) (*member, error) {
	// Most names are attributes of a file. Noting its directory's absence saves each later run two stats a name.
	if dir := filepath.Dir(base.Path); base.FS == nil && cache.StampOf(dir) == (cache.Stamp{}) {
		c.inputs.Files[dir] = cache.Stamp{}
		return nil, nil
	}
	for _, suffix := range []string{"/__init__.py", ".py"} {
		if file := (modules.File{FS: base.FS, Path: base.Path + suffix}); c.exists(file) {
			source, err := file.Read()
			return &member{name: name, isPackage: suffix != ".py", origin: file, source: string(source)}, err
		}
	}
	return nil, nil
}

// exists looks for a file, and notes that the zip depends on the answer.
func (c *closure) exists(file modules.File) bool {
	if file.FS != nil {
		return file.Exists()
	}
	return c.inputs.Files.Note(file.Path) != cache.Stamp{}
}

func (c *closure) redirect(name, collection, relative string) (*member, error) {
	routing := modules.File{Path: c.finder.Content.RoutingFile(collection)}
	if !c.exists(routing) {
		return nil, nil
	}
	route, err := c.finder.Content.Route(collection, content.ModuleUtils, relative)
	if route.Tombstone != nil {
		return nil, diag.WithHint(fmt.Errorf("%s has been removed", name), route.Tombstone.Text)
	}
	if route.Redirect == "" || err != nil {
		return nil, err
	}
	target := route.Redirect
	if collection, relative, ok := fqcn.Split(target); ok && !strings.HasPrefix(target, "ansible_collections.") {
		target = "ansible_collections." + collection + ".plugins.module_utils." + relative
	}
	// This package puts the target in its own place.
	source := fmt.Sprintf("import sys\nimport %s\nsys.modules[__name__] = sys.modules[%[1]q]\n", target)
	return &member{name: name, isPackage: true, origin: routing, source: source}, nil
}
