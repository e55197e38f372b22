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

// updated returns l, which may be nil, with the names of newer combined into it.
func (l *Layer) updated(newer *Layer, mergeHashes bool) *Layer {
	if l == nil {
		return newer
	}
	merged := &Layer{Vars: hostdb.Combine(l.Vars, newer.Vars, mergeHashes), data: l.data && newer.data}
	if !l.Secret && !newer.Secret && l.secrets == nil && newer.secrets == nil {
		return merged
	}
	merged.secrets = map[string]bool{}
	for name := range merged.Vars.All() {
		old, _ := l.Lookup(name)
		fresh, replaced := newer.Lookup(name)
		if fresh.Secret || old.Secret && (!replaced || mergeHashes) {
			merged.secrets[name] = true
		}
	}
	return merged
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
