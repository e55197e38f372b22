// Package templating gives templates the filters, tests and lookups that are written in Python.
//
// Python starts only for a name that could be a plugin's: one that a file in a plugin directory may define, or one
// of an installed collection that we have not rebuilt.
package templating

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

// Finder follows a run's plugin directories, which grow as roles are included. It is safe for concurrent use.
type Finder struct {
	ctx      context.Context
	bridge   *plugin.Bridge
	builtins *jinja.Engine

	mu      sync.Mutex
	dirs    int    // how many the index had when counts was made
	counts  [4]int // of filters, tests and lookups, and of playbooks
	engine  *jinja.Engine
	offline *plugins // as the engine's, but forbidden to start Python
}

// NewFinder returns a finder whose plugins outrank those of builtins. The end of ctx stops the loading of a
// plugin, which belongs to no one task.
func NewFinder(ctx context.Context, bridge *plugin.Bridge, builtins *jinja.Engine) *Finder {
	return &Finder{ctx: ctx, bridge: bridge, builtins: builtins}
}

// Builtins returns the engine that knows no Python plugin.
func (f *Finder) Builtins() *jinja.Engine { return f.builtins }

// Engine returns an engine with the plugins as they are now. It is the same one until a plugin directory is added.
func (f *Finder) Engine() *jinja.Engine {
	engine, _ := f.current()
	return engine
}

// Probe tells what it can of a name without starting Python: whether that is needed, or else why the name fails.
func (f *Finder) Probe(kind jinja.PluginKind, name string) (needsPython bool, err error) {
	_, offline := f.current()
	function, err := offline.Find(kind, name)
	if errors.Is(err, plugin.ErrUnavailable) {
		return true, nil
	}
	if function == nil && err == nil {
		_, err = f.builtins.Find(kind, name)
	}
	return false, err
}

// Mentions reports whether a name is in the name or text of any file that could define it. One that is not is
// most likely wrong, though only Python can tell.
func (f *Finder) Mentions(kind jinja.PluginKind, name string) bool {
	index := f.bridge.Content
	route, err := index.Resolve(content.Kind(kind), name)
	if err != nil || route.Path != "" {
		return err == nil
	}
	collection, short, _ := fqcn.Split(route.Name())
	paths := index.Files(content.Kind(kind))
	if dir, installed := index.Collection(collection); installed {
		paths, _ = filepath.Glob(filepath.Join(dir, "plugins", string(kind), "*.py"))
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		source, _ := os.ReadFile(path)
		return bytes.Contains(source, []byte(short))
	})
}

func (f *Finder) current() (*jinja.Engine, *plugins) {
	index := f.bridge.Content
	dirs, playbookDirs := index.CountDirs()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.engine != nil && f.dirs == dirs+playbookDirs {
		return f.engine, f.offline
	}
	f.dirs = dirs + playbookDirs
	counts := [...]int{
		len(index.PluginDirs(content.Filter)), len(index.PluginDirs(content.Test)), len(index.PluginDirs(content.Lookup)), playbookDirs,
	}
	if f.engine == nil || counts != f.counts {
		f.counts = counts
		f.engine = f.builtins.With(&plugins{ctx: f.ctx, bridge: f.bridge, builtins: f.builtins})
		f.offline = &plugins{ctx: f.ctx, bridge: plugin.New(plugin.Options{Content: index, Forbid: true}), builtins: f.builtins}
	}
	return f.engine, f.offline
}
