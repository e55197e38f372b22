package scope

import (
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Layer is one set of trusted definitions. It is never changed, so hosts and tasks can share it.
type Layer struct {
	Vars   *value.Dict
	File   string
	Secret bool // every name in it came from a vault

	data     bool            // finished values, with nothing to render
	secrets  map[string]bool // single names that came from a vault
	document *yaml11.Document
}

// LayerOf returns the layer of a mapping inside a document, or nil if the mapping is empty.
func LayerOf(document *yaml11.Document, vars *value.Dict) *Layer {
	if vars.Len() == 0 {
		return nil
	}
	return &Layer{Vars: vars, File: document.File, Secret: document.Vaulted, document: document}
}

func dataLayer(values *value.Dict) *Layer {
	return &Layer{Vars: values, data: true}
}

// Lookup implements [jinja.Scope].
func (l *Layer) Lookup(name string) (jinja.Variable, bool) {
	v, found := l.Vars.Get(name)
	if !found {
		return jinja.Variable{}, false
	}
	return jinja.Variable{Value: v, Data: l.data, Secret: l.Secret || l.secrets[name]}, true
}

// Names implements [jinja.Scope].
func (l *Layer) Names() []string {
	return l.Vars.Names()
}

func (l *Layer) place(name string) diag.Place {
	return diag.Place{File: l.File, Line: l.document.KeyLine(l.Vars, name)}
}

// join returns one layer with the variables of several, of which the later win. Any may be nil.
func join(mergeHashes bool, layers ...*Layer) *Layer {
	joined := &Layer{Vars: &value.Dict{}, data: true, secrets: map[string]bool{}}
	for _, l := range layers {
		if l == nil {
			continue
		}
		joined.data = joined.data && l.data
		hostdb.Overlay(joined.Vars, l.Vars, mergeHashes)
		for name := range l.Vars.All() {
			if l.Secret || l.secrets[name] {
				joined.secrets[name] = true
			} else if !mergeHashes {
				delete(joined.secrets, name)
			}
		}
	}
	return joined
}

// joinedLayers is how many layers Compact makes into one.
const joinedLayers = 16

// Compact returns a few layers that give the same variables as many, so that a task costs no more
// in a play with hundreds of roles. Lists that begin alike share the work. The result does not
// know the files and lines that [Scope.Explain] shows.
func Compact(w *World, layers []*Layer) []*Layer {
	// Merging hashes layer by layer is not the same as merging them in groups.
	if len(layers) < 2*joinedLayers || w.files.mergesHashes {
		return layers
	}
	var groups []*Layer
	for ; len(layers) >= joinedLayers; layers = layers[joinedLayers:] {
		group := [joinedLayers]*Layer(layers)
		groups = append(groups, w.joined.Value(group, func() *Layer { return join(false, group[:]...) }))
	}
	return append(Compact(w, groups), layers...)
}

func setOf(names []string) map[string]bool {
	if len(names) == 0 {
		return nil
	}
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
