package scope

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostload"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
)

// varsPlugins follows those of playbooks and roles, which inv-parse could not know.
type varsPlugins struct {
	mu     sync.Mutex
	dirs   atomic.Int64              // how many the index had at the last look
	others atomic.Pointer[pluginSet] // nil while they are those that the records were made with
}

type pluginSet struct {
	files []string
	list  []sources.VarsPlugin
}

// followVarsPlugins lets the vars plugins of all that has been loaded so far give hosts variables.
func (w *World) followVarsPlugins() error {
	state := &w.varsPlugins
	dirs, _ := w.Content.CountDirs()
	if state.dirs.Load() == int64(dirs) {
		return nil
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	current, files := hostload.VarsFiles(w.Source), w.Content.Files(content.Vars)
	for _, file := range current {
		if filepath.Dir(filepath.Dir(file)) != w.sourceDir() || sameDir(w.sourceDir(), w.PlaybookDir) {
			files = append(files, file)
		}
	}
	if others := state.others.Load(); others != nil {
		current = others.files
	}
	if files = slices.Compact(slices.Sorted(slices.Values(files))); !slices.Equal(files, slices.Sorted(slices.Values(current))) {
		list, err := sources.NewClient(w.Bridge, nil).VarsPlugins(w.files.config, files)
		if err == nil {
			err = w.change(w.memberNames(), func(inventory *hostdb.Inventory) error { return inventory.RunVarsPlugins(list) })
		}
		if err != nil {
			return err
		}
		state.others.Store(&pluginSet{files, list})
	}
	state.dirs.Store(int64(dirs))
	return nil
}
