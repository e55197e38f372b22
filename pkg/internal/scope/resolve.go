package scope

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Mask stands in for a secret.
const Mask = "********"

// Listing says which variables to resolve into a record, and how to show them.
type Listing struct {
	Names          []string // only these, if there are any: names, shell patterns, or paths such as app.port
	Stringify      bool     // a template's number or boolean becomes text
	KeepUnresolved bool     // a variable that fails shows its definition
	Redact         bool
	Strict         bool // a variable that fails also fails its record
}

// Unresolved is a variable that gave no value.
type Unresolved struct {
	Name string
	Err  error
}

// Use makes s render in a session that other hosts have used, until [Scope.Release]. What they
// rendered through hostvars is then not rendered again.
func (s *Scope) Use(session *jinja.Session) {
	s.trace.session = session
}

// Release makes s forget what it has rendered, and leaves its session to the next host.
func (s *Scope) Release() {
	if s.bound != nil {
		s.bound.Release()
	}
	s.bound, s.trace.session = nil, nil
}

// defined lists the variables that files and flags define, as opposed to facts and magic ones.
func (s *Scope) defined() []string {
	return s.stack.names(isStored)
}

// Resolve renders the variables of s into the record that it was made from.
func (s *Scope) Resolve(r *record.Record, l Listing) []Unresolved {
	names := l.Names
	switch {
	case names == nil && s.world.Standalone:
		names = s.defined()
	case names == nil:
		s.dropReserved(r)
		names = s.unfinished(r)
	default:
		names = ExpandNames(names, s.matchable)
		r.Secret, r.Vars, r.Templates, r.Facts, r.Registered = nil, nil, nil, nil, nil
	}
	out := resolution{Scope: s, Listing: l, values: make([]resolved, 0, len(names)), secrets: each.Set(r.Secret)}
	for _, name := range names {
		out.add(r, name)
	}
	// Only now, because the record's dicts are layers of s.
	if r.Vars == nil {
		r.Vars = value.NewDict(len(out.values))
	}
	for _, v := range out.values {
		r.Vars.Set(v.name, v.value)
	}
	r.Errors = out.errors
	r.Partial = l.Names != nil || l.Stringify || l.KeepUnresolved
	if l.Redact {
		Redact(r)
	}
	out.describe(r)
	return out.unresolved
}

// dropReserved takes out the definitions that no task could ever see.
func (s *Scope) dropReserved(r *record.Record) {
	for _, name := range s.world.reserved {
		if !r.Vars.Has(name) && !r.Templates.Has(name) {
			continue
		}
		if _, at := s.stack.find(name, anyRank); at >= 0 && !isStored(s.stack.sources[at].rank) {
			s.world.files.Warn(fmt.Sprintf("%s is a magic variable, so tasks never see your definition of it", name), "hint", "give it another name")
			r.Vars.Delete(name)
			r.Templates.Delete(name)
		}
	}
}

// unfinished lists the record's variables whose final value is not in vars yet.
func (s *Scope) unfinished(r *record.Record) []string {
	names := make([]string, 0, r.Templates.Len())
	for name := range r.Templates.All() {
		if !r.Vars.Has(name) {
			names = append(names, name)
		}
	}
	for _, higher := range []*value.Dict{r.Facts, r.Registered} {
		for name := range higher.All() {
			if r.Vars.Has(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// resolution collects what a listing's variables give.
type resolution struct {
	*Scope
	Listing
	values        []resolved
	errors, typed *value.Dict
	secrets       map[string]bool
	unresolved    []Unresolved
}

type resolved struct {
	name  string
	value any
}

func (out *resolution) add(r *record.Record, name string) {
	v, secret, err := out.value(name)
	if secret && !out.secrets[name] {
		r.Secret = append(r.Secret, name)
	}
	if err != nil {
		out.fail(name, err)
		return
	}
	if out.Stringify {
		variable, _ := out.stack.Lookup(name)
		v = out.stringified(variable.Value, v)
	}
	if !record.IsPlain(v) {
		put(&out.typed, name, digest(v))
	}
	out.values = append(out.values, resolved{name, v})
}

// value returns a variable's finished value, which JSON can show.
func (s *Scope) value(name string) (v any, secret bool, err error) {
	result, err := s.follow(name)
	v, err = s.unpack(result, err)
	if err == nil && value.AnyLeaf(v, mayNotBeJSON) {
		_, err = value.AppendJSON(nil, v)
	}
	return v, result.Secret, err
}

// follow renders a variable, or the part of one that a path leads to.
func (s *Scope) follow(name string) (jinja.Result, error) {
	vars := s.vars()
	if _, found := vars.Definition(name); found {
		return vars.Get(name)
	}
	if matcherOf(name) != nil {
		return jinja.Result{}, diag.WithHint(errors.New("a pattern matches whole variables, not their parts"),
			"name the variable, and pick from it with --jq")
	}
	root, keys := splitPath(name)
	if !s.Has(root) {
		return jinja.Result{}, diag.WithHint(fmt.Errorf("%q is not defined", root), spell.Suggest(root, s.defined()))
	}
	return vars.Render(pathTemplate(root, keys))
}

func mayNotBeJSON(leaf any) bool {
	switch leaf.(type) {
	case nil, string, int, bool:
		return false
	}
	return true
}

func (out *resolution) fail(name string, err error) {
	// A full listing nearly always has failures, which are not worth loading the inventory again.
	if out.Listing.Names == nil {
		err = named(err, name)
	} else {
		err = out.placed(err, name)
	}
	put(&out.errors, name, err.Error())
	// Coming to omit is a way of being unset on purpose, unless the value was demanded.
	if !errors.Is(err, ErrOmitted) || out.Listing.Names != nil {
		out.unresolved = append(out.unresolved, Unresolved{name, err})
	}
	if variable, found := out.stack.Lookup(name); found && out.KeepUnresolved && value.NeedsRendering(variable.Value) {
		out.values = append(out.values, resolved{name, AsWritten(variable.Value)})
	}
}

// stringified returns v with each number or boolean that a template of its definition gave as text.
func (s *Scope) stringified(definition, v any) any {
	switch definition := definition.(type) {
	case *value.Template:
		switch v.(type) {
		case bool, int, *big.Int, float64:
			return value.Str(v)
		}
	case *value.Dict:
		dict, _ := v.(*value.Dict)
		shown := value.NewDict(dict.Len())
		for key, item := range dict.Pairs() {
			part, _ := definition.Lookup(key)
			shown.Store(key, s.stringified(part, item))
		}
		return shown
	case *value.List:
		items, _ := value.Items(v)
		return s.stringifiedItems(definition.Items, items)
	}
	return v
}

func (s *Scope) stringifiedItems(definitions, items []any) *value.List {
	if len(definitions) != len(items) {
		definitions = slices.DeleteFunc(slices.Clone(definitions), func(part any) bool {
			_, err := s.Render(part)
			return errors.Is(err, ErrOmitted)
		})
	}
	shown := slices.Clone(items)
	for i := range min(len(items), len(definitions)) {
		shown[i] = s.stringified(definitions[i], items[i])
	}
	return value.NewList(shown...)
}

// describe notes in the source what a later stage must know about the rendered values.
func (out *resolution) describe(r *record.Record) {
	if r.Partial || r.Templates.Len() == 0 {
		source.Rendered.Drop(r)
		return
	}
	rendered := source.Rendered.Of(r.Source).Clone()
	if out.trace.readFlags || out.world.readModes.Load() {
		rendered.Set(keyReadFlags, true)
	}
	if out.typed != nil {
		rendered.Set(keyTyped, out.typed)
	}
	source.Rendered.Put(r, rendered)
}

// Redact masks a record's secret variables. It drops any job, whose arguments may hold them too.
func Redact(r *record.Record) {
	r.Partial, r.Job = true, nil
	source.Rendered.Drop(r) // a digest would let a guess be checked
	for _, dict := range []*value.Dict{r.Vars, r.Templates, r.Registered} {
		for _, name := range r.Secret {
			if dict.Has(name) {
				dict.Set(name, Mask)
			}
		}
	}
}

func put(dict **value.Dict, name string, v any) {
	if *dict == nil {
		*dict = &value.Dict{}
	}
	(*dict).Set(name, v)
}
