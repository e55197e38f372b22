package scope

import (
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Rebase gives a settled record the variables that its host has under the world's playbook directory and vars
// plugins, if those are not the ones that it was made with.
func (w *World) Rebase(r *record.Record) error {
	if !source.Inventory.In(w.Source) {
		return nil
	}
	err := w.followVarsPlugins()
	plugins := w.varsPlugins.others.Load()
	if err != nil || plugins == nil && sameDir(w.sourceDir(), w.PlaybookDir) {
		return err
	}
	h := w.hostOf(r)
	if err := w.refuseEdits(h); err != nil {
		return err
	}
	if err := h.takeFromInventory(); err != nil {
		return err
	}
	s := &Scope{world: w, host: h, stack: &stack{files: w.files}}
	for at, layers := range h.defined {
		s.stack.pushLayers(rank(at), layers...)
	}
	if err := s.refuseLateParts(); err != nil {
		return err
	}
	changed, err := w.rebasedSource()
	if err != nil {
		return err
	}
	r.Source = hostdb.Combine(r.Source, changed, false)
	if plugins != nil {
		source.VarsPlugins.Set(r.Source, value.ListOf(plugins.files))
	}
	s.Fold(r)
	return nil
}

// describeRebased returns the keys of the source that the new directory changes.
func (w *World) describeRebased() (*value.Dict, error) {
	loaded, err := w.rebased()
	if err != nil {
		return nil, err
	}
	return loaded.Source().Filter(func(key string, v any) bool {
		old, _ := w.Source.Get(key)
		return !value.Equal(old, v)
	}), nil
}

func (w *World) refuseEdits(h *host) error {
	original, err := w.original()
	if err != nil {
		return err
	}
	edits, deleted, err := h.editsSince(original.Inventory)
	if err != nil {
		return err
	}
	if names := append(edits.Names(), deleted...); len(names) > 0 {
		err := fmt.Errorf("%s: %s was edited in the record, and would be lost by loading the inventory again for the playbook's directory", h.name, names[0])
		return diag.WithHint(err, "run inv-parse with --playbook-dir "+w.PlaybookDir)
	}
	return nil
}

// editsSince compares the inventory's variables in a host's record with the inventory itself.
func (h *host) editsSince(inventory *hostdb.Inventory) (edits *Layer, deleted []string, err error) {
	original := &value.Dict{}
	if known := h.in(inventory); known != nil {
		if original, err = inventory.Vars(known); err != nil {
			return nil, nil, err
		}
	}
	edits = &Layer{Vars: &value.Dict{}}
	for _, layer := range h.defined[rankInventory] {
		edits.secrets = layer.secrets
		for name, definition := range layer.Vars.All() {
			was, found := original.Get(name)
			if !h.hides(name) && (!found || !sameDefinition(was, definition)) {
				edits.Vars.Set(name, definition)
			}
		}
	}
	return edits, slices.DeleteFunc(original.Names(), func(name string) bool {
		return h.hides(name) || slices.ContainsFunc(slices.Concat(h.defined[rankInventory:]...), func(l *Layer) bool { return l.Vars.Has(name) })
	}), nil
}

// hides reports whether an earlier vars-resolve may have put something else in a variable's place.
func (h *host) hides(name string) bool {
	_, registered := h.registered.Lookup(name)
	return registered || h.facts != nil && h.facts.reported.Has(name) || slices.Contains(h.world.reserved, name)
}

func sameDefinition(a, b any) bool {
	return sameJSON(value.MapLeaves(a, asText), value.MapLeaves(b, asText))
}

func sameDir(a, b string) bool {
	return a == b || system.SameFile(a, b)
}
