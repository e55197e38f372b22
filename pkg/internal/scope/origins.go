package scope

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

// inInventory returns each definition of a variable in the inventory's files, and what they come to.
// A record keeps neither their places nor who wrote them.
func (h *host) inInventory(name string) (found []Definition, merged any, err error) {
	if !source.Inventory.In(h.world.Source) {
		return nil, nil, nil
	}
	inventory, err := h.world.inventory()
	if err != nil {
		return nil, nil, err
	}
	known := h.in(inventory)
	if known == nil {
		return nil, nil, nil
	}
	layers, err := inventory.Layers(known)
	if err != nil {
		return nil, nil, err
	}
	for _, layer := range layers {
		if v, defines := layer.Vars.Get(name); defines {
			found = append(found, Definition{layer.String(), layer.Place(name), shown(jinja.Variable{Value: v, Secret: layer.Vaulted})})
		}
	}
	vars, err := inventory.Vars(known)
	merged, _ = vars.Get(name)
	return found, merged, err
}

// inInventoryIfLoadable is inInventory for a stage that can do without the inventory.
func (h *host) inInventoryIfLoadable(name string) (found []Definition, merged any) {
	if !source.Inventory.In(h.world.Source) {
		return nil, nil
	}
	if _, err := h.world.loaded(); err != nil {
		return nil, nil
	}
	found, merged, _ = h.inInventory(name)
	return found, merged
}

// placed gives an error that began in a record's template the file and line of that template, or
// else the name of its variable. It loads the inventory again.
func (s *Scope) placed(err error, asked string) error {
	name := jinja.Unplaced(err)
	if name == "" {
		return err
	}
	if variable, at := s.stack.find(name, anyRank); at >= 0 && s.stack.sources[at].rank == rankInventory {
		if found, merged := s.host.inInventoryIfLoadable(name); found != nil && sameDefinition(merged, variable.Value) {
			return found[len(found)-1].Place.Wrap(err)
		}
	}
	return named(err, asked)
}

// named says in which variable an error without a place began, if not in the one that was asked for.
func named(err error, asked string) error {
	if name := jinja.Unplaced(err); name != "" && name != asked {
		return fmt.Errorf("%w (in the variable %s)", err, name)
	}
	return err
}
