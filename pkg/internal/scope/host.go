package scope

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/facts"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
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
	var state hostState
	if r.Facts.Len() > 0 {
		state.facts = newFacts(r.Facts.Clone())
	}
	if r.Registered.Len() > 0 {
		state.registered = &registry{newest: &Layer{Vars: r.Registered.Clone(), data: true, secrets: secrets}}
	}
	return state
}

func (state hostState) hasGathered() bool {
	return state.facts != nil && (state.facts.reported.Has("module_setup") || state.facts.reported.Has(facts.Gathered))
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

func (h *host) origin(wantsDir bool) (jinja.Variable, bool) {
	inventory, err := h.world.inventory()
	if err != nil {
		return failure(err)
	}
	switch known := inventory.Host(h.name); {
	case known == nil || known.Implicit:
		return jinja.Variable{}, false
	case known.File == "":
		return data(nil)
	case wantsDir:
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

// host returns any host as it is now. One that is not in the inventory belongs to `all` alone.
func (w *World) host(name string) (*host, error) {
	if err := w.peek(name); err != nil {
		return nil, err
	}
	h, err := w.definedHost(name)
	if err != nil {
		return nil, err
	}
	return h, h.addSavedFacts()
}

// definedHost is host, without a look at any file that has been read before.
func (w *World) definedHost(name string) (*host, error) {
	w.mu.RLock()
	member, known := w.members[name], w.states[name]
	w.mu.RUnlock()
	h := host{world: w, name: name}
	if member != nil {
		h = *member.host
	}
	if member == nil || member.followsInventory {
		if err := h.takeFromInventory(); err != nil {
			return nil, err
		}
	}
	if member != nil && member.edits != nil {
		h.defined[rankInventory] = append(h.defined[rankInventory], member.edits)
	}
	h.hostState = known
	return &h, nil
}

func (h *host) takeFromInventory() error {
	inventory, err := h.world.inventory()
	if err != nil {
		return err
	}
	known := h.in(inventory)
	h.isImplicit = known != nil && known.Implicit && hostname.IsLocal(h.name)
	if known == nil {
		if known, err = inventory.Member("all"); err != nil {
			return err
		}
	}
	h.groups = inventory.GroupNames(known)
	h.defined[rankInventory], err = inventoryLayers(inventory, known)
	return err
}

func inventoryLayers(inventory *hostdb.Inventory, h *hostdb.Host) ([]*Layer, error) {
	shared, own, err := inventory.Split(h)
	if err != nil {
		return nil, err
	}
	names, err := inventory.Secret(h)
	secrets := each.Set(names)
	return []*Layer{{Vars: shared, secrets: secrets}, {Vars: own, secrets: secrets}}, err
}

// in returns the host's place in an inventory, or nil.
func (h *host) in(inventory *hostdb.Inventory) *hostdb.Host {
	if h.standsForGroup {
		member, _ := inventory.Member(h.name) // nil if the group is gone
		return member
	}
	return inventory.Host(h.name)
}
