package scope

import "github.com/fleetpipe/fleetpipe/pkg/value"

// learn changes what is known of a host. Scopes that exist keep what they had.
func (w *World) learn(host string, change func(l *learnt)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.learnt[host]
	change(&known)
	w.learnt[host], w.hostvars = known, nil
}

// SetFacts adds the ansible_facts of a module's result to a host's.
func (w *World) SetFacts(host string, reported *value.Dict) {
	w.learn(host, func(l *learnt) {
		var earlier *value.Dict
		if l.facts != nil {
			earlier = l.facts.reported
		}
		l.facts = newFacts(w.files.Combine(earlier, reported))
	})
}

// WithFacts returns a child that has facts which the world is yet to learn, for the rest of the
// task that they came from.
func (s *Scope) WithFacts(reported *value.Dict) *Scope {
	child, h := s.child(), *s.host
	if h.facts != nil {
		reported = s.world.files.Combine(h.facts.reported, reported)
	}
	h.facts, child.host = newFacts(reported), &h
	for i, r := range child.stack.rungs {
		if r.rank == rankFacts {
			child.stack.rungs[i].Scope = factVariables{h.facts, s.world.injectsFacts}
		}
	}
	return child
}

// ClearFacts forgets a host's facts.
func (w *World) ClearFacts(host string) {
	w.learn(host, func(l *learnt) { l.facts = nil })
}

// HasFacts reports whether a host's facts have been gathered.
func (w *World) HasFacts(name string) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.learnt[name].hasGathered()
}

// Register stores the finished values of set_fact or register.
func (w *World) Register(host string, values *value.Dict, secret bool) {
	w.learn(host, func(l *learnt) {
		// A result replaces the last of its name whole, even where hashes merge.
		l.registered = l.registered.updated(&Layer{Vars: values, Secret: secret, data: true}, false)
	})
}

// IncludeVars adds the definitions of an include_vars task.
func (w *World) IncludeVars(host string, layer *Layer) {
	w.learn(host, func(l *learnt) { l.included = l.included.updated(layer, w.files.mergesHashes) })
}
