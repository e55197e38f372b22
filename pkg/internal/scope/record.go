package scope

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// The keys inside source.Rendered.
const (
	// keyReadFlags says that those values assume no connection or mode flags.
	keyReadFlags = "read_flags"
	// keyTyped has a digest of each value that lost a type by becoming JSON.
	keyTyped = "typed"
)

var storedRanks = []struct {
	rank rank
	key  string
}{
	{rankDefaults, "role_defaults"},
	{rankPlay, "play_vars"},
	{rankVarsFiles, "vars_files"},
	{rankRoleVars, "role_vars"},
	{rankExtra, "extra_vars"},
}

// isStored tells the ranks that a record's vars and templates hold.
func isStored(r rank) bool {
	switch r {
	case rankDefaults, rankInventory, rankPlay, rankVarsFiles, rankRoleVars, rankExtra:
		return true
	}
	return false
}

// Settle decides, for each name that is in both vars and templates, which of the two counts.
// If newInputs is set, or hasFlags and a template read what the flags set, rendered values go.
func Settle(r *record.Record, newInputs, hasFlags bool) {
	rendered := source.Rendered.Of(r.Source)
	// Straight from inv-parse, a value beside a template can only be an edit.
	neverRendered := rendered == nil && source.Inventory.In(r.Source)
	typed := value.Field[*value.Dict](rendered, keyTyped)
	var edited []string
	for name, definition := range r.Templates.All() {
		v, both := r.Vars.Get(name)
		switch {
		case !both:
		case !value.NeedsRendering(definition):
			if !sameJSON(v, definition) {
				edited = append(edited, name)
			}
		case neverRendered:
			edited = append(edited, name)
		case typed.Has(name) && value.Field[string](typed, name) == digest(v):
			r.Vars.Delete(name)
		}
	}
	for _, name := range edited {
		r.Templates.Delete(name)
	}
	if newInputs || hasFlags && rendered.Has(keyReadFlags) {
		r.DropRendered()
		source.Rendered.Drop(r)
	}
}

func digest(v any) string {
	text, _ := value.JSONStyle{SortKeys: true}.Append(nil, asRead(v)) // it has been JSON before
	return cache.Digest(text)[:16]
}

// asRead returns v as it would come back from JSON, or v itself if it cannot be written.
func asRead(v any) any {
	text, _ := value.AppendJSON(nil, v) // no text is no JSON either
	if read, err := value.ParseJSON(string(text)); err == nil {
		return read
	}
	return v
}

// sameJSON overlooks what a pass through jq may change by itself: the order of keys, and 1.0.
func sameJSON(a, b any) bool {
	return value.Equal(asRead(a), asRead(b)) || digest(a) == digest(b) // NaN equals nothing
}

// hostOf reads a settled record.
func (w *World) hostOf(r *record.Record) *host {
	secrets := each.Set(r.Secret)
	h := &host{world: w, name: r.Host, groups: r.Groups, hostState: stateOf(r, secrets), expectsFacts: r.Kept}
	h.standsForGroup = source.Group.In(r.Source)
	h.defined, h.merged = layersOf(r, secrets), source.Merged.Of(r.Source)
	return h
}

// layersOf sorts a record's variables by rank. Each rank has a layer of values and one of definitions.
func layersOf(r *record.Record, secrets map[string]bool) (layers [rankExtra + 1][]*Layer) {
	values, definitions := disjoint(r.Vars, r.Templates)
	pair := func(values, definitions *value.Dict) []*Layer {
		return []*Layer{{Vars: values, data: true, secrets: secrets}, {Vars: definitions, secrets: secrets}}
	}
	listed := source.Layers.Of(r.Source)
	if listed.Len() == 0 {
		layers[rankInventory] = pair(values, definitions)
		return layers
	}
	ranks := map[string]rank{}
	for _, stored := range storedRanks {
		for _, name := range pyvalue.ItemsAt(listed, stored.key) {
			ranks[value.Str(name)] = stored.rank
		}
	}
	for i, dict := range []*value.Dict{values, definitions} {
		for name, v := range dict.All() {
			at, found := ranks[name]
			if !found {
				at = rankInventory
			}
			if layers[at] == nil {
				layers[at] = pair(&value.Dict{}, &value.Dict{})
			}
			layers[at][i].Vars.Set(name, v)
		}
	}
	return layers
}

// disjoint keeps each name on one side: a rendered value wins over its template, and a definition
// with dates or such over its plain form.
func disjoint(vars, templates *value.Dict) (values, definitions *value.Dict) {
	values, definitions = vars, templates
	var rendered, typed []string
	for name, definition := range templates.All() {
		switch {
		case !vars.Has(name):
		case value.NeedsRendering(definition):
			rendered = append(rendered, name)
		default:
			typed = append(typed, name)
		}
	}
	values, definitions = without(values, typed), without(definitions, rendered)
	// A record that was never written as JSON may still have these marks.
	if values != nil && value.AnyLeaf(values, isUnsafe) {
		values, _ = value.MapLeaves(values, asText).(*value.Dict)
	}
	return values, definitions
}

func without(dict *value.Dict, names []string) *value.Dict {
	if len(names) == 0 {
		return dict
	}
	dropped := each.Set(names)
	return dict.Filter(func(name string, _ any) bool { return !dropped[name] })
}

func isUnsafe(leaf any) bool {
	_, marked := leaf.(value.Unsafe)
	return marked
}

// asText turns a definition's leaf into the text that was written.
func asText(leaf any) any {
	switch leaf.(type) {
	case value.Unsafe, value.Sealed, *value.Template:
		return value.Str(leaf)
	}
	return leaf
}

// earlierExtraVars returns the extra vars of earlier stages, which hold for every host.
func earlierExtraVars(r *record.Record) []*Layer {
	if !source.Layers.Of(r.Source).Has("extra_vars") {
		return nil
	}
	unrendered := *r
	unrendered.DropRendered()
	return withoutMerged(layersOf(&unrendered, each.Set(r.Secret))[rankExtra], source.Merged.Of(r.Source))
}

// inventoryPart returns a copy of a record with only what hostvars shows of it.
func inventoryPart(r *record.Record) *record.Record {
	part := &record.Record{Host: r.Host, Groups: r.Groups, Secret: slices.Clone(r.Secret)}
	for _, layer := range layersOf(r, nil)[rankInventory] {
		for name, definition := range layer.Vars.All() {
			part.Define(name, definition)
		}
	}
	return part
}

// ScopeOf returns the variables of a settled record's host for a task.
func (w *World) ScopeOf(r *record.Record, t *TaskVars) (*Scope, error) {
	h := w.hostOf(r)
	if err := h.addSavedFacts(); err != nil {
		return nil, err
	}
	if w.FactsDir != "" && h.facts != nil {
		r.Facts = h.facts.reported
	}
	return w.newScope(h, t)
}

// Fold writes the winning definitions of s into its record, with their ranks, for later stages.
func (s *Scope) Fold(r *record.Record) {
	defined := s.defined()
	r.Vars, r.Templates = value.NewDict(len(defined)), nil
	r.Secret = slices.DeleteFunc(slices.Clone(r.Secret), func(name string) bool {
		_, at := s.stack.find(name, isStored)
		return at >= 0 && !r.Registered.Has(name)
	})
	var names [rankExtra + 1][]any
	var merged *value.Dict
	for _, name := range defined {
		variable, at := s.stack.find(name, isStored)
		r.Define(name, variable.Value)
		if variable.Secret && !slices.Contains(r.Secret, name) {
			r.Secret = append(r.Secret, name)
		}
		lowest, winner := s.mergedRanks(name, at)
		if lowest != winner {
			put(&merged, name, value.DictOf("from", lowest.String(), "to", winner.String()))
		}
		names[winner] = append(names[winner], name)
	}
	listed := &value.Dict{}
	for _, stored := range storedRanks {
		if names[stored.rank] != nil {
			listed.Set(stored.key, value.NewList(names[stored.rank]...))
		}
	}
	source.Layers.Put(r, listed)
	source.Merged.Drop(r)
	if merged != nil {
		source.Merged.Put(r, merged)
	}
}
