package scope

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Match returns the hosts that a play's pattern selects among the input, the added hosts and
// the implicit localhost.
func (w *World) Match(pattern string) ([]string, error) {
	return Match(w, pattern, nil)
}

// Match is [World.Match] for a pattern that may have been made from secrets.
func Match(w *World, pattern string, secrets *Secrets) ([]string, error) {
	inventory, err := w.inventory()
	if err != nil {
		return nil, err
	}
	hosts, unknown, err := inventory.Match(pattern)
	for _, name := range unknown {
		w.files.Warn(fmt.Sprintf("no host or group matches %q", secrets.MaskMessage(name)))
	}
	admits, limitErr := w.limit()
	w.mu.RLock()
	defer w.mu.RUnlock()
	return namesOf(slices.DeleteFunc(slices.Clone(hosts), func(h *hostdb.Host) bool {
		if member := w.members[h.Name]; member != nil {
			return member.added && !admits(h.Name)
		}
		return !h.Implicit || !admits(h.Name)
	})), errors.Join(err, limitErr)
}

// playHosts returns the hosts that a pattern and the source's limit select.
func (w *World) playHosts(pattern string) (*value.List, error) {
	return w.matches.Get(pattern, func() (*value.List, error) {
		inventory, err := w.inventory()
		if err != nil {
			return nil, err
		}
		hosts, _, err := inventory.Match(pattern)
		admits, limitErr := w.limit()
		names := slices.DeleteFunc(namesOf(hosts), func(name string) bool { return !admits(name) })
		return value.ListOf(names), errors.Join(err, limitErr)
	})
}

// matchInventory returns the hosts that a pattern selects, whatever the input and the limit.
func (w *World) matchInventory(pattern string) ([]string, error) {
	inventory, err := w.inventory()
	if err != nil {
		return nil, err
	}
	hosts, _, err := inventory.Match(pattern)
	return namesOf(hosts), err
}

// Selects returns a test for whether a play's pattern selects a host.
func (w *World) Selects(pattern string) (func(host string) bool, error) {
	if pattern == "all" || pattern == "*" || source.Group.In(w.Source) {
		return func(string) bool { return true }, nil
	}
	names, err := w.matchInventory(pattern)
	selected := each.Set(names)
	return func(host string) bool { return selected[host] }, err
}

// limit returns a test for whether the source's --limit admits a host.
func (w *World) limit() (func(host string) bool, error) {
	if !source.Limit.In(w.Source) {
		return func(string) bool { return true }, nil
	}
	return w.Limited(source.Limit.Of(w.Source))
}

// Limited returns a test for whether a --limit pattern admits a host.
func (w *World) Limited(pattern string) (func(host string) bool, error) {
	inventory, err := w.inventory()
	if err != nil {
		return nil, err
	}
	hosts, _, err := inventory.Limit(pattern)
	admitted := each.Set(namesOf(hosts))
	return func(host string) bool { return admitted[host] }, err
}
