package vars

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// World reads the whole input, and returns its hosts for a playbook to run on.
// Records that have failed are part of it, for hostvars. The world is safe for concurrent use.
// These are its methods:
//
//	Hosts() []*record.Record                          the records of the input
//	Match(pattern) ([]string, error)                  the names of the hosts that a pattern selects
//	Scope(host, nil) (*Scope, error)                  a host's variables as they are now
//	SetFacts(host, facts), ClearFacts(host)           as setup and meta: clear_facts do
//	HasFacts(host) bool                               whether its facts have been gathered
//	Register(host, values, secret)                    as set_fact and register do
//	AddHost(name, groups, vars) (changed, err)        as add_host does
//	GroupBy(host, group, parents) (changed, err)      as group_by does
//	Refresh() error                                   as meta: refresh_inventory does
//
// The other methods serve fleetpipe's own stages.
func (s *Stream) World() (*scope.World, error) {
	if err := s.readAll(); err != nil {
		return nil, err
	}
	records, from, err := s.soleOrigin()
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		if r.Partial {
			return nil, partialError(r)
		}
		if !r.HasFailed() {
			if err := from.world.Rebase(r); err != nil {
				return nil, err
			}
		}
	}
	return from.world, scope.SetHosts(from.world, records)
}

// soleOrigin returns the records that are left, which must all come from one inventory.
// A record with no source that has failed is the result of some earlier task, and tells nothing.
func (s *Stream) soleOrigin() ([]*record.Record, *origin, error) {
	var records []*record.Record
	first := &record.Record{}
	for r, err := range s.All() {
		switch {
		case err != nil:
			return nil, nil, err
		case r.HasFailed() && r.Source == nil:
		case first.Host == "":
			first = r
		case keyOf(r) != keyOf(first):
			return nil, nil, diag.WithHint(fmt.Errorf("%s and %s come from different inventories", first.Host, r.Host),
				"give all sources to one inv-parse, with several -i")
		}
		records = append(records, r)
	}
	from, err := s.originOf(first)
	return records, from, err
}
