package hostdb

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// VarsWith returns a host's definitions, and the names of the secret ones, as they would be with dirs in the place
// of the playbook's folder. Later ones win. It serves the setting playbook_vars_root.
func (inv *Inventory) VarsWith(h *Host, dirs []string, o yaml11.Options) (vars *value.Dict, secrets []string, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	folders, err := each.Try(dirs, func(dir string) (*folder, error) {
		return inv.taskFolders.Get(dir, func() (*folder, error) { return inv.openFolder(dir, PlaybookFolder, o) })
	})
	if err != nil {
		return nil, nil, err
	}
	inherited, err := inv.groupLayers(inv.lineageOf(h), folders)
	if err != nil {
		return nil, nil, err
	}
	own, err := h.ownLayers(slices.Concat(inv.folders, folders))
	layers := slices.Concat(inherited, own)
	return Merge(layers, inv.settings.MergeHashes), secretNames(layers, inv.settings.MergeHashes), err
}
