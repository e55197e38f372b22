package scope

import (
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

// hostvars is the variable of that name: each host's variables outside any play.
// Rendered values are reused while it is the same object, so each change to the world replaces it.
type hostvars struct {
	world     *World
	inventory *hostdb.Inventory
	stacks    once.Map[string, *stack] // by host name
}

// hostvarsFor returns hostvars, after reading the rest of the input if its records may hold facts.
func (w *World) hostvarsFor(asking *host) (jinja.Variable, bool) {
	w.mu.RLock()
	anyState := len(w.states) > 0
	w.mu.RUnlock()
	if anyState || asking.expectsFacts {
		if err := w.ReadAll(); err != nil {
			return failure(err)
		}
	}
	inventory, err := w.inventory()
	if err != nil {
		return failure(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hostvars == nil {
		w.hostvars = &hostvars{world: w, inventory: inventory}
	}
	return jinja.Variable{Value: w.hostvars}, true
}

// OfHosts marks this [jinja.Scope] as hostvars.
func (*hostvars) OfHosts() {}

// Lookup implements [jinja.Scope].
func (v *hostvars) Lookup(name string) (jinja.Variable, bool) {
	if v.inventory.Host(name) == nil {
		return jinja.Variable{}, false
	}
	variables, err := v.stacks.Get(name, func() (*stack, error) { return v.stackOf(name) })
	if err != nil {
		return failure(err)
	}
	return jinja.Variable{Value: variables}, true
}

func (v *hostvars) stackOf(name string) (*stack, error) {
	h, err := v.world.host(name)
	if err != nil {
		return nil, err
	}
	s := &stack{files: v.world.files}
	h.pushOwn(s)
	h.pushState(s)
	s.pushLayers(rankExtra, v.world.earlierExtra...)
	s.pushLayers(rankExtra, v.world.Extra...)
	s.push(rankMagic, runMagic{v.world, v.world.currentDir()})
	return s, nil
}

// Names implements [jinja.Scope].
func (v *hostvars) Names() []string {
	return namesOf(v.inventory.Hosts())
}

func namesOf(hosts []*hostdb.Host) []string {
	return each.Map(hosts, (*hostdb.Host).String)
}
