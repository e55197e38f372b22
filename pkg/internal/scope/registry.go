package scope

import "github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"

// registry holds the values of include_vars, or of set_fact and register, and is never changed. A value
// replaces the last of its name whole, even where hashes merge.
//
// Each layer is over twice the size of the next newer one. So there are few, and adding a value
// seldom copies the others.
type registry struct {
	newest *Layer
	older  *registry
}

func (r *registry) with(layer *Layer) *registry {
	for r != nil && r.newest.Vars.Len() <= 2*layer.Vars.Len() {
		layer, r = join(false, r.newest, layer), r.older
	}
	if layer.Vars.Len() == 0 {
		return r
	}
	return &registry{layer, r}
}

// Lookup implements [jinja.Scope].
func (r *registry) Lookup(name string) (jinja.Variable, bool) {
	for ; r != nil; r = r.older {
		if variable, found := r.newest.Lookup(name); found {
			return variable, true
		}
	}
	return jinja.Variable{}, false
}

// Names may list a name twice, which a stack allows.
func (r *registry) Names() []string {
	if r == nil {
		return nil
	}
	return append(r.older.Names(), r.newest.Names()...)
}

func (r *registry) without(names []string) *registry {
	if r == nil {
		return nil
	}
	layer := *r.newest
	layer.Vars = without(layer.Vars, names)
	return &registry{&layer, r.older.without(names)}
}
