package scope

import "github.com/fleetpipe/fleetpipe/pkg/internal/hostdb"

// Definition returns the definition of a variable that wins, without rendering it.
func (s *Scope) Definition(name string) (any, bool) {
	variable, found := s.stack.Lookup(name)
	return variable.Value, found
}

// Limited returns a test for whether a --limit pattern admits a host.
func (w *World) Limited(pattern string) (func(host string) bool, error) {
	inventory, err := w.inventory()
	if err != nil {
		return nil, err
	}
	return limitOf(inventory, pattern)
}

func limitOf(inventory *hostdb.Inventory, pattern string) (func(host string) bool, error) {
	hosts, _, err := inventory.Limit(pattern)
	admitted := setOf(namesOf(hosts))
	return func(host string) bool { return admitted[host] }, err
}
