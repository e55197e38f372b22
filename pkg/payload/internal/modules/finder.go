package modules

import (
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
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

// Core returns the folder of the ansible package.
func (f *Finder) Core() File {
	if f.Content.Root == "" {
		return File{FS: f.Fallback}
	}
	return File{Path: f.Content.Root}
}

// UtilityFolders returns the custom module_utils folders that exist, in the order of search.
func (f *Finder) UtilityFolders() (folders []File) {
	for _, path := range f.Content.Folders(content.ModuleUtils) {
		folders = append(folders, File{Path: path})
	}
	return folders
}

// Find returns what a task means by a name, trying the given collections before any other place.
func (f *Finder) Find(name string, collections []string) (*Module, error) {
	return f.first(name, collections, f.actionOrModule)
}

// FindFile is Find for an action, which wants a module to run and never another action.
func (f *Finder) FindFile(name string) (*Module, error) {
	return f.first(name, nil, func(name string) (*Module, error) {
		plugin, err := f.Content.Resolve(content.Module, name)
		if err != nil {
			return nil, err
		}
		return f.read(plugin)
	})
}

// first tries each full name that a name may stand for. Try returns nil for one that is unknown.
func (f *Finder) first(name string, collections []string, try func(fullName string) (*Module, error)) (*Module, error) {
	for _, candidate := range content.Candidates(name, collections) {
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
	if plugin := f.Content.File(content.Action, name); plugin != "" && strings.HasPrefix(name, content.Legacy+".") {
		return nil, needsPlugin(content.Display(name), plugin)
	}
	if action := f.action([]string{name}); action != nil {
		return action, nil
	}
	plugin, err := f.Content.Resolve(content.Module, name)
	if err != nil {
		return nil, err
	}
	for _, warning := range plugin.Deprecations {
		f.warned.Warn(f.Log, warning)
	}
	if action := f.action(plugin.Names); action != nil {
		return action, nil
	}
	routed, err := f.routedAction(plugin)
	if err != nil {
		return nil, err
	}
	if routed == "" {
		return f.read(plugin)
	}
	module, err := f.Find(routed, nil)
	if err == nil {
		module.Names = slices.Concat(plugin.Names, module.Names)
	}
	return module, err
}

// action returns the first of ansible-core's actions along a chain of redirects, or nil.
func (f *Finder) action(names []string) *Module {
	for i, name := range names {
		if short := content.Short(name); slices.Contains(f.Actions, short) {
			return &Module{Names: append(slices.Clone(names[:i]), content.Builtin+"."+short), Action: short}
		}
	}
	return nil
}

// routedAction refuses a collection's module that needs an action plugin. If the collection has no
// such module and only names one of ansible-core's actions, it returns that name.
func (f *Finder) routedAction(module content.Plugin) (string, error) {
	collection, short, _ := content.Split(module.Name())
	if collection == content.Builtin || collection == content.Legacy || isPowerShell(File{Path: module.Path}) {
		return "", nil
	}
	if plugin := f.Content.File(content.Action, module.Name()); plugin != "" {
		return "", needsPlugin(module.Name(), plugin)
	}
	route, err := f.Content.Route(collection, content.Action, short)
	for _, routed := range []string{module.ActionPlugin, route.Redirect} {
		action, isBuiltin := content.BuiltinName(routed)
		if isBuiltin && module.Path == "" {
			return routed, nil
		}
		if routed != "" && (!isBuiltin || action != "normal") {
			return "", needsPlugin(module.Name(), routed)
		}
	}
	return "", err
}

// read loads a module's file. It returns nil if the name is unknown.
func (f *Finder) read(plugin content.Plugin) (*Module, error) {
	module := &Module{Names: plugin.Names, File: File{Path: plugin.Path}}
	switch collection, short, _ := content.Split(plugin.Name()); collection {
	case content.Legacy:
		module.Import = content.Legacy + "." + strings.ReplaceAll(short, ".", "_")
	case content.Builtin:
		module.Import = "ansible.modules." + short
		if own := f.Core().Join("modules/" + short + ".py"); own.FS != nil && own.exists() {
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
		return fmt.Errorf("%s is a PowerShell module, and Windows hosts are %w", content.Display(module.Name()), content.ErrUnsupported)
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
	return stem != "" && File{file.FS, stem + ".ps1"}.exists()
}

func needsPlugin(name, plugin string) error {
	return fmt.Errorf("%s cannot run: %w", name, content.Unsupported(content.Action, plugin))
}
