package hostdb

import (
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Kind is the sort of place that variables are written in.
type Kind int

// The kinds of layers.
const (
	InSource     Kind = iota
	InventoryDir      // group_vars or host_vars beside a source
	PlaybookDir       // the same beside the playbook
)

func (k Kind) String() string {
	return [...]string{"inventory source", "inventory", "playbook"}[k]
}

// Layer is the variables that one place gives to one host or group.
type Layer struct {
	Owner   string
	OfHost  bool
	Kind    Kind
	File    string
	Vars    *value.Dict
	Vaulted bool // the whole file was encrypted

	// Line is where the layer starts. LineOf, if set, returns the line of one variable, or 0.
	Line   int
	LineOf func(name string) int

	directory *varsDir // nil in a source
}

// Place returns where a variable of the layer was written.
func (l *Layer) Place(name string) diag.Place {
	place := diag.Place{File: l.File, Line: l.Line}
	if l.LineOf != nil {
		if line := l.LineOf(name); line > 0 {
			place.Line = line
		}
	}
	return place
}

// String names the layer's level of precedence, as in "inventory group_vars/web".
func (l *Layer) String() string {
	owner := "group"
	if l.OfHost {
		owner = "host"
	}
	if l.Kind == InSource {
		return l.Kind.String() + ", " + owner + " " + l.Owner
	}
	return l.Kind.String() + " " + owner + "_vars/" + l.Owner
}

// Merge returns a new dict of the variables of layers, of which the later ones win.
func Merge(layers []*Layer, mergeHashes bool) *value.Dict {
	size := 0
	for _, layer := range layers {
		size += layer.Vars.Len()
	}
	merged := value.NewDict(size)
	if mergeHashes {
		return mergeRuns(merged, layers, sameLevel, samePlace)
	}
	for _, layer := range layers {
		merged.Update(layer.Vars)
	}
	return merged
}

// mergeRuns merges dicts as Ansible groups them: each run of layers by itself, and then onto dst.
// So a null that a dict of its own run replaces does not hide the dicts of earlier runs.
func mergeRuns(dst *value.Dict, layers []*Layer, inOneRun ...func(a, b *Layer) bool) *value.Dict {
	for len(layers) > 0 {
		run, vars := 1, layers[0].Vars
		for len(inOneRun) > 0 && run < len(layers) && inOneRun[0](layers[0], layers[run]) {
			run++
		}
		if run > 1 {
			vars = mergeRuns(&value.Dict{}, layers[:run], inOneRun[1:]...)
		}
		Overlay(dst, vars, true)
		layers = layers[run:]
	}
	return dst
}

func sameLevel(a, b *Layer) bool {
	return a.Kind == b.Kind && a.OfHost == b.OfHost && (a.Owner == All) == (b.Owner == All)
}

func samePlace(a, b *Layer) bool {
	return a.directory == b.directory && (a.directory != nil || a.Owner == b.Owner)
}

// Combine returns a new dict of high on top of low.
func Combine(low, high *value.Dict, mergeHashes bool) *value.Dict {
	combined := low.Clone()
	Overlay(combined, high, mergeHashes)
	return combined
}

// Overlay puts high on top of dst. With mergeHashes, two dicts under one key are combined, at
// any depth; lists never are. Only the top level of dst is changed in place.
func Overlay(dst, high *value.Dict, mergeHashes bool) {
	if !mergeHashes {
		dst.Update(high)
		return
	}
	for key, v := range high.Pairs() {
		below, _ := dst.Lookup(key)
		low, lowIsDict := below.(*value.Dict)
		if upper, isDict := v.(*value.Dict); isDict && lowIsDict {
			v = Combine(low, upper, true)
		}
		dst.Store(key, v)
	}
}
