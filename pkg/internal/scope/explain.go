package scope

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Explanation says how a variable came by its value. It holds no secret.
type Explanation struct {
	Name        string
	Value       any
	Err         error
	Elided      bool         // the value is too large to show in passing
	Definitions []Definition // lowest first, so the last one won
	// Uses are the variables that its templates read. One that was met before lists none of its own.
	Uses []*Explanation
}

// Definition is one place that gives a variable a value.
type Definition struct {
	Layer string
	Place diag.Place
	Text  any // as written; nil for a magic variable
}

// Explain traces a variable, or a path into one. The world must have been made for explaining.
func (s *Scope) Explain(name string) (*Explanation, error) {
	return s.explain(name, map[string]bool{})
}

func (s *Scope) explain(name string, met map[string]bool) (*Explanation, error) {
	variable := name
	if !s.Has(name) {
		variable, _ = splitPath(name)
	}
	definitions, err := s.definitions(variable)
	if err != nil {
		return nil, err
	}
	e := &Explanation{Name: name, Definitions: definitions}
	var secret bool
	e.Elided = len(met) > 0 && isLarge(name)
	if !e.Elided {
		e.Value, secret, e.Err = s.value(name)
		if secret && e.Err == nil {
			e.Value = Mask
		}
	}
	if met[name] {
		return e, nil
	}
	met[name] = true
	for _, read := range s.vars().Reads(variable) {
		if secret && !s.Has(read) && !e.spellsOut(read) {
			continue // the name itself may be the secret
		}
		used, err := s.explain(read, met)
		if err != nil {
			return nil, err
		}
		e.Uses = append(e.Uses, used)
	}
	return e, nil
}

// spellsOut reports whether a name stands in a definition that is shown.
func (e *Explanation) spellsOut(name string) bool {
	return slices.ContainsFunc(e.Definitions, func(d Definition) bool { return strings.Contains(value.Str(d.Text), name) })
}

// isLarge tells the variables that are too large to show in passing.
func isLarge(name string) bool {
	return slices.Contains([]string{"hostvars", "groups", "vars", "ansible_facts"}, name)
}

func (s *Scope) definitions(name string) ([]Definition, error) {
	var found []Definition
	inventoryListed := false
	for _, r := range s.stack.sources {
		if r.rank >= rankInventory && !inventoryListed {
			inventoryListed = true
			listed, err := s.inventoryDefinitions(name)
			if err != nil {
				return nil, err
			}
			found = append(found, listed...)
		}
		variable, defines := r.Lookup(name)
		if !defines || r.rank == rankInventory {
			continue
		}
		definition := Definition{Layer: r.rank.String()}
		if layer, isLayer := r.Scope.(*Layer); isLayer {
			definition.Place, definition.Text = layer.place(name), shown(variable)
		}
		found = append(found, definition)
	}
	if len(found) > 1 && found[0].Layer == rankFallback.String() {
		found = found[1:]
	}
	return found, nil
}

// inventoryDefinitions lists the files behind a record's variable, and then any edit of it.
func (s *Scope) inventoryDefinitions(name string) ([]Definition, error) {
	found, inventoryValue, err := s.host.inInventory(name)
	variable, at := s.stack.find(name, func(r rank) bool { return r == rankInventory })
	if at >= 0 && (found == nil || !sameDefinition(inventoryValue, variable.Value)) {
		found = append(found, Definition{Layer: "the record", Text: shown(variable)})
	}
	return found, err
}

func shown(variable jinja.Variable) any {
	if variable.Secret {
		return Mask
	}
	return value.MapLeaves(variable.Value, func(leaf any) any {
		if _, sealed := leaf.(value.Sealed); sealed {
			return Mask
		}
		return asText(leaf)
	})
}
