package scope

import (
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostload"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// inventory returns the whole inventory, which is loaded at first use.
func (w *World) inventory() (*hostdb.Inventory, error) {
	w.mu.RLock()
	refreshed := w.refreshed
	w.mu.RUnlock()
	if refreshed != nil {
		return refreshed, nil
	}
	inventory, err := w.loaded()
	if err != nil {
		w.loadFailed.Store(true)
	}
	return inventory, err
}

// Err returns why the inventory could not be loaded again, if anything has needed it so far.
func (w *World) Err() error {
	if !w.loadFailed.Load() {
		return nil
	}
	_, err := w.loaded()
	return err
}

func (w *World) load(hasPlaybook bool) (*hostdb.Inventory, error) {
	if source.Inventory.In(w.Source) {
		loaded, err := w.rebased()
		if err != nil {
			return nil, err
		}
		return loaded.Inventory, nil
	}
	if err := w.ReadAll(); err != nil {
		return nil, err
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	inventory := hostdb.FromRecords(w.inventoryParts)
	if hasPlaybook {
		return inventory, inventory.SetPlaybookDir(w.PlaybookDir, w.files.yamlOptions())
	}
	return inventory, nil
}

func (w *World) reload(playbookDir string) (*hostload.Loaded, error) {
	return hostload.Reload(w.Source, hostload.Again{Keys: w.files.keys, PlaybookDir: playbookDir, Bridge: w.Bridge})
}

// NoteRecord keeps what hostvars needs of an input record: its facts, its registered values and, if
// there is no source to load, its inventory variables. The plugins of its roles count from now on.
// [Settle] must have seen the record.
func NoteRecord(w *World, r *record.Record) {
	for _, dir := range pyvalue.ItemsAt(r.Source, string(source.PluginDirs)) {
		w.Content.AddDir(value.Str(dir))
	}
	hasSource := source.Inventory.In(w.Source)
	if hasSource && r.Facts.Len() == 0 && r.Registered.Len() == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !hasSource {
		w.inventoryParts = append(w.inventoryParts, inventoryPart(r))
	}
	if known := stateOf(r, each.Set(r.Secret)); known != (hostState{}) {
		w.states[r.Host] = known
		w.hostvars = nil
	}
}
