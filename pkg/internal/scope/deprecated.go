package scope

import (
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Nothing in fleetpipe calls these methods. They stay because a release had them.

// Cast sets the hosts that plays may run on.
//
// Deprecated: Stream.World in package vars returns a world that has its hosts.
func (w *World) Cast(records []*record.Record) error { return SetHosts(w, records) }

// Meet notes a record's facts and registered values for hostvars.
//
// Deprecated: a Stream in package vars does this for each record that it reads.
func (w *World) Meet(r *record.Record) { NoteRecord(w, r) }

// HasFacts reports whether a host's facts have been gathered.
func (w *World) HasFacts(name string) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.states[name].hasGathered()
}

// HasLookup reports whether with_NAME names a lookup.
func (w *World) HasLookup(name string) bool {
	return w.CheckLookup(name) == nil
}

// AddHost adds a host to the inventory, or groups and variables to a host, as add_host does.
func (w *World) AddHost(name string, groups []string, vars *value.Dict) (changed bool, err error) {
	return AddHost(w, name, groups, vars, nil)
}
