package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/collections"
)

// Legacy is the pseudo-collection of library folders, with ansible-core behind them.
const Legacy = "ansible.legacy"

// ErrNotFound says that no module has a name.
var ErrNotFound = errors.New("there is no module")

// ErrUnsupported says that a module exists and cannot be run.
var ErrUnsupported = errors.New("not supported")

// Options say where modules are.
type Options struct {
	Installation *collections.Installation
	Fallback     fs.FS    // stands in for the ansible package if none is installed
	Libraries    []string // searched first
	// Actions holds the names in ansible-core that are the controller's work.
	Actions []string
	Config  *ansiblecfg.Config
	Log     *slog.Logger
}

// Finder finds modules. It is safe for concurrent use.
type Finder struct {
	Options

	mutex    sync.Mutex
	projects []string
	listings map[File]map[string]string // folder to module name to file name
	loaded   map[File]*Module
	warned   map[string]bool
}

// NewFinder returns a finder. It reads nothing yet.
func NewFinder(options Options) *Finder {
	return &Finder{Options: options, listings: map[File]map[string]string{}, loaded: map[File]*Module{}, warned: map[string]bool{}}
}

// AddProject adds the folder of a playbook or role, for its library, module_utils and action_plugins.
func (f *Finder) AddProject(dir string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if dir, err := filepath.Abs(dir); err == nil && !slices.Contains(f.projects, dir) {
		f.projects = append(f.projects, dir)
	}
}

// Core returns the folder of the ansible package.
func (f *Finder) Core() File {
	if f.Installation.Root == "" {
		return File{FS: f.Fallback}
	}
	return File{Path: f.Installation.Root}
}

// Find returns what a task means by a name, trying the collections in search before any other place.
func (f *Finder) Find(name string, search []string) (*Module, error) {
	return f.find(name, search, true)
}

// FindFile is Find for an action, which wants a module to run and never another action.
func (f *Finder) FindFile(name string) (*Module, error) {
	return f.find(name, nil, false)
}

func (f *Finder) find(name string, search []string, withActions bool) (*Module, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	candidates := []string{name}
	if _, _, full := collections.Split(name); !full {
		candidates = nil
		for _, collection := range append(slices.Clone(search), Legacy) {
			candidates = append(candidates, collection+"."+name)
		}
	}
	for _, candidate := range candidates {
		if module, err := f.follow(candidate, withActions); module != nil || err != nil {
			return module, err
		}
	}
	return nil, diag.WithHint(fmt.Errorf("%w named %q", ErrNotFound, name), f.hintFor(name, candidates))
}

// follow goes from a full name through its redirects. It returns nil if the name is unknown.
func (f *Finder) follow(name string, withActions bool) (*Module, error) {
	module := &Module{}
	for !slices.Contains(module.Names, name) {
		module.Names = append(module.Names, name)
		redirect, err := f.step(module, withActions)
		switch {
		case err != nil:
			return nil, err
		case redirect != "":
			name = redirect
		case module.Action != "":
			return module, nil
		case module.File.Path != "":
			return module, f.load(module)
		case len(module.Names) == 1:
			return nil, nil
		default:
			return nil, diag.WithHint(fmt.Errorf("%w named %q, which %s stands for", ErrNotFound, name, display(module.Names[0])),
				f.hintFor(name, []string{name}))
		}
	}
	return nil, fmt.Errorf("module redirects go in a circle: %s", strings.Join(append(module.Names, name), " -> "))
}

// step looks at the module's last name. It sets the file or action, or returns the name to try next.
func (f *Finder) step(module *Module, withActions bool) (redirect string, err error) {
	collection, short, ok := collections.Split(module.Name())
	switch {
	case !ok:
		return "", nil
	case collection == Legacy:
		return f.stepLegacy(module, short, withActions)
	case collection == collections.Builtin:
		return f.stepBuiltin(module, short, withActions)
	}
	return f.stepCollection(module, collection, short, withActions)
}

func (f *Finder) stepLegacy(module *Module, short string, withActions bool) (redirect string, err error) {
	if withActions {
		if plugin := f.firstIn(f.actionFolders(), short); strings.HasSuffix(plugin.Path, ".py") {
			return "", needsPlugin(short, plugin.Path)
		}
	}
	if !withActions || !slices.Contains(f.Actions, short) {
		if module.File = f.firstIn(f.libraryFolders(), short); module.File.Path != "" {
			module.Import = Legacy + "." + strings.ReplaceAll(short, ".", "_")
			return "", nil
		}
	}
	module.Names[len(module.Names)-1] = collections.Builtin + "." + short
	return f.stepBuiltin(module, short, withActions)
}

func (f *Finder) stepBuiltin(module *Module, short string, withActions bool) (redirect string, err error) {
	if withActions && slices.Contains(f.Actions, short) {
		module.Action = short
		return "", nil
	}
	if module.File = f.firstIn([]File{f.Core().Join("modules")}, short); module.File.Path != "" {
		module.Import = "ansible.modules." + short
		return "", nil
	}
	route, err := f.route(collections.Builtin, short, withActions)
	return route.Redirect, err
}

func (f *Finder) stepCollection(module *Module, collection, short string, withActions bool) (redirect string, err error) {
	dir, installed := f.Installation.Dir(collection)
	if !installed {
		return "", nil
	}
	route, err := f.route(collection, short, withActions)
	if err != nil || route.Redirect != "" {
		return route.Redirect, err
	}
	relative := strings.ReplaceAll(short, ".", "/")
	folder := File{Path: filepath.Join(dir, "plugins/modules", filepath.Dir(relative))}
	module.File = f.firstIn([]File{folder}, filepath.Base(relative))
	module.Import = "ansible_collections." + collection + ".plugins.modules." + short
	if !withActions || f.isPowerShell(module.File) {
		return "", nil
	}
	action, err := f.Installation.Route(collection, "action", short)
	plugin := File{Path: filepath.Join(dir, "plugins/action", relative+".py")}
	if _, missing := plugin.Stat(); missing == nil {
		return "", needsPlugin(module.Name(), plugin.Path)
	}
	for _, routed := range []string{route.ActionPlugin, action.Redirect} {
		if strings.HasPrefix(routed, collections.Builtin+".") && module.File.Path == "" {
			return routed, nil
		} else if routed != "" && routed != collections.Builtin+".normal" {
			return "", needsPlugin(module.Name(), routed)
		}
	}
	return "", err
}

// route reads a module's routing, and passes on what its collection says about its end.
func (f *Finder) route(collection, short string, warn bool) (collections.Route, error) {
	name := collection + "." + short
	route, err := f.Installation.Route(collection, "modules", short)
	if route.Tombstone != nil {
		return route, diag.WithHint(fmt.Errorf("module %s has been removed", name), route.Tombstone.Text)
	}
	if route.Deprecation != nil && warn && !f.warned[name] {
		f.warned[name] = true
		f.Log.Warn(strings.TrimSuffix(fmt.Sprintf("module %s is deprecated: %s", name, route.Deprecation.Text), ": "))
	}
	return route, err
}

func (f *Finder) load(module *Module) (err error) {
	if first := f.loaded[module.File]; first != nil {
		module.Source, module.Style = first.Source, first.Style
	} else {
		if module.Source, err = module.File.Read(); err != nil {
			return err
		}
		module.Style, f.loaded[module.File] = styleOf(module.Source), module
	}
	if module.Style == PowerShell || module.Style != Python && f.isPowerShell(module.File) {
		return fmt.Errorf("%s is a PowerShell module, and Windows hosts are %w", display(module.Name()), ErrUnsupported)
	}
	if module.Style != Python && module.Style != Binary && len(module.Shebang()) == 0 {
		return diag.WithHint(diag.Place{File: module.File.Path, Line: 1}.Errorf("the module names no interpreter"),
			"start it with a line such as #!/bin/sh")
	}
	return nil
}

// isPowerShell reports whether a file is a PowerShell script, or the documentation of one.
func (f *Finder) isPowerShell(file File) bool {
	file.Path = strings.TrimSuffix(file.Path, filepath.Ext(file.Path)) + ".ps1"
	_, err := file.Stat()
	return err == nil
}

func needsPlugin(name, plugin string) error {
	return diag.WithHint(fmt.Errorf("%s works through the action plugin %s, which is %w", name, plugin, ErrUnsupported),
		"an action plugin is Python for Ansible's own process; use another module, or run this task with Ansible")
}

// display leaves out the pseudo-collection, which users don't write.
func display(name string) string {
	return strings.TrimPrefix(name, Legacy+".")
}
