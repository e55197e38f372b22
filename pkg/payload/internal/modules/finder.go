package modules

import (
	"cmp"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
)

// Finder tells whether a task's name means an action or a module, and reads the module.
// It is safe for concurrent use.
type Finder struct {
	Content  *content.Index
	Fallback fs.FS // stands in for the ansible package if none is installed
	// Actions holds the names in ansible-core that are the controller's work.
	Actions []string
	Log     *slog.Logger

	loaded once.Map[File, *Module] // the source and style of each file
	warned once.Warnings
}

// Core returns the directory of the ansible package.
func (f *Finder) Core() File {
	if f.Content.Root == "" {
		return File{FS: f.Fallback}
	}
	return File{Path: f.Content.Root}
}

// Find returns what a task means by a name, trying the given collections before any other place.
func (f *Finder) Find(name string, collections []string) (*Module, error) {
	return f.first(name, collections, f.actionOrModule)
}

// FindFile is Find for an action, which wants a module to run and never another action.
func (f *Finder) FindFile(name string, collections ...string) (*Module, error) {
	return f.first(name, collections, func(name string) (*Module, error) {
		plugin, err := f.Content.Resolve(content.Module, name)
		if err != nil {
			return nil, err
		}
		return f.read(plugin)
	})
}

// first tries each full name that a name may stand for. Try returns nil for one that is unknown.
func (f *Finder) first(name string, collections []string, try func(fullName string) (*Module, error)) (*Module, error) {
	for _, candidate := range fqcn.Candidates(name, collections) {
		if module, err := try(candidate); module != nil || err != nil {
			return module, err
		}
	}
	own := slices.Clone(f.Actions)
	if core := f.Core(); core.FS != nil {
		files, _ := fs.Glob(core.FS, "modules/[a-z]*.py")
		for _, file := range files {
			own = append(own, strings.TrimSuffix(filepath.Base(file), ".py"))
		}
	}
	return nil, f.Content.NotFound(content.Module, name, collections, own)
}

func (f *Finder) actionOrModule(name string) (*Module, error) {
	if own := f.ownAction(name); own.Path != "" {
		return &Module{Names: own.Names, Plugin: own}, nil
	}
	if action := f.action([]string{name}); action != nil {
		return action, nil
	}
	module, err := f.Content.Resolve(content.Module, name)
	if err != nil {
		return nil, err
	}
	f.warnOf(module)
	if action := f.action(module.Names); action != nil {
		return action, nil
	}
	plugin, err := f.routedAction(name, module)
	if err != nil {
		return nil, err
	}
	if plugin.Path == "" {
		return f.readWithAction(module)
	}
	f.warnOf(plugin)
	if module.Path != "" {
		return &Module{Names: module.Names, Plugin: plugin}, nil
	}
	names := slices.Concat(module.Names, plugin.Names)
	if action := f.action(names); action != nil {
		return action, nil
	}
	return &Module{Names: names, Plugin: plugin}, nil
}

func (f *Finder) warnOf(plugin content.Plugin) {
	for _, warning := range plugin.Deprecations {
		f.warned.Warn(f.Log, warning)
	}
}

// ownAction returns the plugin that a short name has in a directory of the project or the settings, if any.
func (f *Finder) ownAction(name string) content.Plugin {
	if !strings.HasPrefix(name, fqcn.Legacy+".") {
		return content.Plugin{}
	}
	return content.Plugin{Names: []string{name}, Path: f.Content.File(content.Action, name)}
}

// handsOverTo lists the actions of ansible-core that leave their work to another, which a project may replace.
var handsOverTo = map[string]string{"shell": "command", "template": "copy"}

// action returns the first of ansible-core's actions along a chain of redirects, or nil.
func (f *Finder) action(names []string) *Module {
	for i, name := range names {
		short := fqcn.Short(name)
		if !slices.Contains(f.Actions, short) {
			continue
		}
		full := fqcn.Builtin + "." + short
		module := &Module{Names: append(slices.Clone(names[:i]), full), Action: short}
		if next := handsOverTo[short]; next != "" && f.ownAction(fqcn.Legacy+"."+next).Path != "" {
			module.Plugin = content.Plugin{Names: []string{full}, Path: f.Content.File(content.Action, full)}
		}
		return module
	}
	return nil
}

// routedAction returns the action plugin that a collection has for a name. It has no Path if there is none.
func (f *Finder) routedAction(name string, module content.Plugin) (content.Plugin, error) {
	collection, _, _ := fqcn.Split(module.Name())
	if module.Path != "" && (collection == fqcn.Builtin || collection == fqcn.Legacy) || isPowerShell(File{Path: module.Path}) {
		return content.Plugin{}, nil
	}
	plugin, err := f.Content.Resolve(content.Action, cmp.Or(module.ActionPlugin, name))
	switch {
	case err != nil || plugin.Name() == fqcn.Builtin+".normal":
		return content.Plugin{}, err
	case plugin.Path == "" && module.ActionPlugin != "":
		return plugin, f.Content.NotFound(content.Action, plugin.Name(), nil, nil)
	}
	return plugin, nil
}

// readWithAction is read for a task. A project may replace the action that runs plain modules.
func (f *Finder) readWithAction(module content.Plugin) (*Module, error) {
	if own := f.ownAction(fqcn.Legacy + ".normal"); own.Path != "" && module.Path != "" {
		return &Module{Names: module.Names, Plugin: own}, nil
	}
	return f.read(module)
}

// read loads a module's file. It returns nil if the name is unknown.
func (f *Finder) read(plugin content.Plugin) (*Module, error) {
	module := &Module{Names: plugin.Names, File: File{Path: plugin.Path}}
	switch collection, short, _ := fqcn.Split(plugin.Name()); collection {
	case fqcn.Legacy:
		module.Import = fqcn.Legacy + "." + strings.ReplaceAll(short, ".", "_")
	case fqcn.Builtin:
		module.Import = "ansible.modules." + short
		if own := f.Core().Join("modules/" + short + ".py"); own.FS != nil && own.Exists() {
			module.File = own
		}
	default:
		module.Import = "ansible_collections." + collection + ".plugins.modules." + short
	}
	switch {
	case module.File.Path != "":
		return module, f.load(module)
	case len(plugin.Names) > 1:
		return nil, f.Content.Dangling(content.Module, plugin)
	}
	return nil, nil
}

func (f *Finder) load(module *Module) error {
	read, err := f.loaded.Get(module.File, func() (*Module, error) {
		source, err := module.File.Read()
		return &Module{Source: source, Style: styleOf(source)}, err
	})
	if err != nil {
		return err
	}
	module.Source, module.Style = read.Source, read.Style
	if module.Style == PowerShell || module.Style != Python && isPowerShell(module.File) {
		return fmt.Errorf("%s is a PowerShell module, and Windows hosts are %w", fqcn.Display(module.Name()), content.ErrUnsupported)
	}
	if module.Style != Python && module.Style != Binary && len(module.Shebang()) == 0 {
		return diag.WithHint(diag.Place{File: module.File.Path, Line: 1}.Errorf("the module names no interpreter"),
			"start it with a line such as #!/bin/sh")
	}
	return nil
}

// isPowerShell reports whether a file is a PowerShell script, or the documentation of one.
func isPowerShell(file File) bool {
	stem := strings.TrimSuffix(file.Path, filepath.Ext(file.Path))
	return stem != "" && File{file.FS, stem + ".ps1"}.Exists()
}
