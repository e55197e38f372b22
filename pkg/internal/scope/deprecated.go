package scope

import "github.com/fleetpipe/fleetpipe/pkg/record"

// Cast sets the hosts that plays may run on.
//
// Deprecated: Stream.World in package vars returns a world that has its hosts.
func (w *World) Cast(records []*record.Record) error { return SetHosts(w, records) }

// Meet notes a record's facts and registered values for hostvars.
//
// Deprecated: a Stream in package vars does this for each record that it reads.
func (w *World) Meet(r *record.Record) { NoteRecord(w, r) }
