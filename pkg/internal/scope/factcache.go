package scope

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/facts"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// addSavedFacts puts the facts of --facts, or else of the fact cache, beneath those that the host has reported since.
func (h *host) addSavedFacts() (err error) {
	w := h.world
	if w.FactsDir == "" {
		h.facts, err = w.overCached(h.name, h.facts)
		return err
	}
	saved, err := w.savedFacts(h.name)
	if saved == nil {
		return err
	}
	if h.facts != nil {
		saved.Update(h.facts.reported)
	}
	h.facts = newFacts(saved)
	return nil
}

// savedFacts returns a copy of what --facts has for a host, or nil.
func (w *World) savedFacts(host string) (*value.Dict, error) {
	if w.SavedFacts == nil {
		return facts.ReadSaved(w.FactsDir, host, w.files.config)
	}
	if saved := w.SavedFacts[host]; saved != nil {
		return saved.Clone(), nil
	}
	return nil, nil
}

// overCached returns a host's facts, which may be nil, on top of those in the fact cache. The cache is read once for
// each host, so that no fact expires in the middle of a run.
func (w *World) overCached(host string, own *hostFacts) (*hostFacts, error) {
	if w.factCache == nil || own != nil && own.isWhole {
		return own, nil
	}
	cached, err := w.cachedFacts.Get(host, func() (*hostFacts, error) {
		stored, err := w.factCache.Get(host)
		if stored == nil {
			return nil, err
		}
		return wholeFacts(stored), err
	})
	switch {
	case cached == nil:
		return own, err
	case own == nil:
		return cached, err
	}
	return wholeFacts(w.files.Combine(cached.reported, own.reported)), err
}

// wholeFacts returns facts to which the cache has nothing to add.
func wholeFacts(reported *value.Dict) *hostFacts {
	f := newFacts(reported)
	f.isWhole = true
	return f
}

// FlushFacts deletes the cached facts of localhost and of the whole inventory, whatever the limit, as --flush-cache does.
// It comes before any scope is made.
func FlushFacts(w *World) error {
	if w.factCache == nil {
		return nil
	}
	inventory, err := w.inventory()
	if err != nil {
		return err
	}
	for _, host := range append(namesOf(inventory.Hosts()), "localhost") {
		if err := w.factCache.Delete(host); err != nil {
			return err
		}
	}
	return nil
}

// WasGathered reports whether smart gathering may pass over a host. As in Ansible, a setup task does not count,
// since it may have been for a few facts only. Facts that came in the host's record do.
func WasGathered(w *World, host string) bool {
	w.mu.RLock()
	own, input := w.states[host].facts, w.members[host]
	w.mu.RUnlock()
	all, _ := w.overCached(host, own) // the host's next task reports an error
	if all == nil {
		return false
	}
	return all.reported.Has(facts.Gathered) || input != nil && input.hasGathered() && all.reported.Has("module_setup")
}
