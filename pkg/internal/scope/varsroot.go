package scope

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
)

// useTaskDirs gives a host the group_vars and host_vars of a task's own directories, in place of the playbook's,
// if playbook_vars_root asks for that.
func (h *host) useTaskDirs(t *TaskVars) error {
	w := h.world
	if w.files.varsRoot == "top" || t == nil || len(t.SearchPath) == 0 {
		return nil
	}
	dirs := t.SearchPath
	if w.files.varsRoot == "bottom" {
		dirs = dirs[:1]
	}
	if !slices.ContainsFunc(dirs, w.DiffersIn) {
		return nil
	}
	inventory, err := w.inventory()
	if err != nil {
		return err
	}
	known := h.in(inventory)
	if known == nil {
		return nil
	}
	edits, _, err := h.editsSince(inventory)
	if err != nil {
		return err
	}
	vars, secrets, err := inventory.VarsWith(known, dirs, w.files.yamlOptions())
	h.defined[rankInventory] = []*Layer{{Vars: vars, secrets: each.Set(secrets)}, edits}
	return err
}
