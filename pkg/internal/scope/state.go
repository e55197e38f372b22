package scope

import (
	"cmp"
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// changeState changes a host's facts or variables. Scopes that exist keep what they had.
func (w *World) changeState(host string, change func(state *hostState)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.states[host]
	change(&known)
	w.states[host], w.hostvars = known, nil
}

// SetFacts adds the ansible_facts of a module's result to a host's, and to the fact cache.
func (w *World) SetFacts(host string, reported *value.Dict) {
	_, unreadable := w.overCached(host, nil) // before the lock is taken, since it may be slow
	var all *value.Dict
	w.changeState(host, func(state *hostState) {
		earlier, _ := w.overCached(host, state.facts)
		all = w.files.Combine(cmp.Or(earlier, &hostFacts{}).reported, reported)
		state.facts = wholeFacts(all)
	})
	if unreadable != nil { // to write would lose what it holds
		w.files.Warn(fmt.Sprintf("the facts of %s are not cached: %v", host, unreadable))
	} else if w.factCache != nil {
		w.factCache.Set(host, all)
	}
}

// WithFacts returns a child that also has the given facts. It serves the rest of the task that
// they came from, until [World.SetFacts] stores them.
func (s *Scope) WithFacts(reported *value.Dict) *Scope {
	child, h := s.child(), *s.host
	if h.facts != nil {
		reported = s.world.files.Combine(h.facts.reported, reported)
	}
	h.facts, child.host = newFacts(reported), &h
	for i, r := range child.stack.sources {
		if r.rank == rankFacts {
			child.stack.sources[i].Scope = factVariables{h.facts, s.world.injectsFacts}
		}
	}
	return child
}

// ClearFacts forgets a host's facts, in the fact cache too.
func (w *World) ClearFacts(host string) {
	if w.factCache == nil {
		w.changeState(host, func(state *hostState) { state.facts = nil })
		return
	}
	w.changeState(host, func(state *hostState) { state.facts = wholeFacts(&value.Dict{}) })
	if err := w.factCache.Delete(host); err != nil {
		w.files.Warn(fmt.Sprintf("the facts of %s are still cached: %v", host, err))
	}
}

// Register stores the finished values of set_fact or register.
func (w *World) Register(host string, values *value.Dict, secret bool) {
	w.changeState(host, func(state *hostState) {
		state.registered = state.registered.with(&Layer{Vars: values, Secret: secret, data: true})
	})
}

// IncludeVars adds the definitions of an include_vars task.
func (w *World) IncludeVars(host string, layer *Layer) {
	w.changeState(host, func(state *hostState) {
		earlier := &Layer{Vars: &value.Dict{}, secrets: map[string]bool{}}
		for name := range layer.Vars.All() {
			if variable, found := state.included.Lookup(name); found {
				earlier.Vars.Set(name, variable.Value)
				earlier.secrets[name] = variable.Secret
			}
		}
		state.included = state.included.with(join(w.files.mergesHashes, earlier, layer))
	})
}

// Unregister forgets values of set_fact or register.
func Unregister(w *World, host string, names []string) {
	w.changeState(host, func(state *hostState) { state.registered = state.registered.without(names) })
}
