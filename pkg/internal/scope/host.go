package scope

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/facts"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// host is what belongs to one host whatever the task. A change makes a new one.
type host struct {
	world  *World
	name   string
	groups []string
	// defined holds the host's own definitions: the inventory's, and those that a record brought.
	defined [rankExtra + 1][]*Layer
	merged  *value.Dict // see source.Merged
	hostState
	isImplicit     bool // it is the localhost that no source lists
	standsForGroup bool // it is any member of the group of its name
	expectsFacts   bool // its record has been through a task, so others in the input may have facts
}

// hostState is what tasks have given a host. A change makes a new one.
type hostState struct {
	facts      *hostFacts
	included   *registry
	registered *registry
}

func stateOf(r *record.Record, secrets map[string]bool) hostState {
	var l hostState
	if r.Facts.Len() > 0 {
		l.facts = newFacts(r.Facts.Clone())
	}
	if r.Registered.Len() > 0 {
		l.registered = &registry{newest: &Layer{Vars: r.Registered.Clone(), data: true, secrets: secrets}}
	}
	return l
}

func (l hostState) hasGathered() bool {
	return l.facts != nil && (l.facts.reported.Has("module_setup") || l.facts.reported.Has(facts.Gathered))
}

var identityNames = []string{"inventory_file", "inventory_dir", "inventory_hostname", "inventory_hostname_short", "group_names"}

// Lookup gives the magic variables that say who the host is.
func (h *host) Lookup(name string) (jinja.Variable, bool) {
	switch name {
	case "group_names":
		return data(value.ListOf(h.groups))
	case "inventory_hostname", "inventory_hostname_short":
		if h.standsForGroup {
			return jinja.Variable{Value: jinja.Undefinedf("%q differs between the members of a group", name)}, true
		}
		if name == "inventory_hostname" {
			return data(h.name)
		}
		return data(hostname.Short(h.name))
	case "inventory_file", "inventory_dir":
		return h.origin(name == "inventory_dir")
	}
	return jinja.Variable{}, false
}

// Names implements [jinja.Scope].
func (h *host) Names() []string {
	return definedAmong(h, slices.Clone(identityNames)...)
}

func (h *host) origin(folder bool) (jinja.Variable, bool) {
	inventory, err := h.world.inventory()
	if err != nil {
		return failure(err)
	}
	switch known := inventory.Host(h.name); {
	case known == nil || known.Implicit:
		return jinja.Variable{}, false
	case known.File == "":
		return data(nil)
	case folder:
		return data(known.Dir())
	default:
		return data(known.File)
	}
}

// address is what ansible_host falls back on.
func (h *host) address() string {
	if h.isImplicit {
		return "127.0.0.1"
	}
	return h.name
}

// pushOwn adds the sources from the inventory up to the host's identity.
func (h *host) pushOwn(s *stack) {
	s.pushLayers(rankInventory, h.defined[rankInventory]...)
	s.push(rankFacts, factVariables{h.facts, h.world.injectsFacts})
	s.push(rankIdentity, h)
}

// pushState adds the sources of include_vars, set_fact and register.
func (h *host) pushState(s *stack) {
	if h.included != nil {
		s.push(rankIncluded, h.included)
	}
	switch {
	case h.registered == nil:
	case h.registered.older == nil:
		s.pushLayers(rankRegistered, h.registered.newest)
	default:
		s.push(rankRegistered, h.registered)
	}
}
