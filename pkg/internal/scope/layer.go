package scope

import (
	"slices"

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
		for name := range l.Vars.All() {
			merges := mergeHashes && value.Field[*value.Dict](l.Vars, name) != nil && value.Field[*value.Dict](joined.Vars, name) != nil
			if l.Secret || l.secrets[name] {
				joined.secrets[name] = true
			} else if !merges {
				delete(joined.secrets, name)
			}
		}
		hostdb.Overlay(joined.Vars, l.Vars, mergeHashes)
	}
	return joined
}

// joinedLayers is how many layers Compact makes into one.
const joinedLayers = 8

// Compact returns a few layers that give the same variables as many, so that a task costs no more
// in a play with hundreds of roles. Lists that begin alike share the work. The result does not
// know the files and lines that [Scope.Explain] shows.
func Compact(w *World, layers []*Layer) []*Layer {
	if len(layers) < 2*joinedLayers {
		return layers
	}
	var groups []*Layer
	rest := layers
	for ; len(rest) >= joinedLayers; rest = rest[joinedLayers:] {
		group := [joinedLayers]*Layer(rest)
		if joined := w.joined.Value(group, func() *Layer { return joinGroup(w.files.mergesHashes, group[:]) }); joined != nil {
			groups = append(groups, joined)
		} else {
			groups = append(groups, group[:]...)
		}
	}
	if len(groups)+len(rest) == len(layers) {
		return layers
	}
	return append(Compact(w, groups), rest...)
}

// joinGroup returns nil if no one layer has the effect of the group on the layers below it.
func joinGroup(mergeHashes bool, group []*Layer) *Layer {
	for i, high := range group {
		if mergeHashes && high != nil && slices.ContainsFunc(group[:i], func(low *Layer) bool {
			return low != nil && startsAfresh(low.Vars, high.Vars)
		}) {
			return nil
		}
	}
	return join(mergeHashes, group...)
}

// startsAfresh reports whether high has a dict, at any depth, where low has another kind of value.
// That dict is then merged with nothing that lies below low.
func startsAfresh(low, high *value.Dict) bool {
	for key, v := range high.Pairs() {
		upper, isDict := v.(*value.Dict)
		if below, found := low.Lookup(key); isDict && found {
			if lower, isDict := below.(*value.Dict); !isDict || startsAfresh(lower, upper) {
				return true
			}
		}
	}
	return false
}
