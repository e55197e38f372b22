package e2e

import (
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// Package vars hands out types that are declared in an internal package, which scripts/check-api
// cannot see. This file uses them as a program outside the module could with release 82b3b2f,
// so it stops compiling when one of them breaks. Nothing here runs.

var _ interface {
	Condition(definition any) (bool, error)
	Definition(name string) (any, bool)
	Explain(name string) (*vars.Explanation, error)
	Fact(name string) (any, bool)
	FindFile(dir, name string) (string, error)
	Fold(r *record.Record)
	Get(name string) (v any, defined bool, err error)
	Has(name string) bool
	Host() string
	Lookup(name string, terms any) ([]any, error)
	LoopsOver(terms any)
	Names() []string
	Preview(expression string, fill func(cause error) any) (any, error)
	Release()
	Render(definition any) (any, error)
	Resolve(r *record.Record, l vars.Listing) []vars.Unresolved
	SearchPath() []string
	Secret(definition any) bool
	Setting(names ...string) (v any, defined bool, err error)
	UsedSecret() bool
	UserWrote(text string) bool
	With(values *value.Dict) *vars.Scope
	WithAccess(access record.Access) *vars.Scope
	WithDelegate(name string, delegate *vars.Scope) *vars.Scope
	WithFacts(reported *value.Dict) *vars.Scope
} = (*vars.Scope)(nil)

type releasedWorld interface {
	AddHost(name string, groups []string, vars *value.Dict) (changed bool, err error)
	Cast(records []*record.Record) error
	ClearFacts(host string)
	DiffersIn(dir string) bool
	Err() error
	GroupBy(host, group string, parents []string) (changed bool, err error)
	HasFacts(name string) bool
	HasLookup(name string) bool
	Hosts() []*record.Record
	Limited(pattern string) (func(host string) bool, error)
	Match(pattern string) ([]string, error)
	Meet(r *record.Record)
	Rebase(r *record.Record) error
	Refresh() error
	Register(host string, values *value.Dict, secret bool)
	Selects(pattern string) (func(host string) bool, error)
	SetFacts(host string, reported *value.Dict)
}

// An outside program cannot name the types in the remaining methods. It can pass nil, or what another method gave.
var _ = func(stream *vars.Stream, r *record.Record) {
	world, _ := stream.World()
	var _ releasedWorld = world
	wantTypes[*value.Dict, *value.Dict](world.Source, world.Magic)
	wantTypes[string, string](world.PlaybookDir, world.FactsDir)
	wantTypes[record.Access, *record.Record](world.Access, world.First)
	_ = []bool{world.Check, world.Diff, world.Standalone, world.HoldEffects, world.Explaining}
	wantTypes[*vars.Scope, error](world.Scope("oak", nil))
	wantTypes[*vars.Scope, error](world.ScopeOf(r, nil))

	layer, _ := world.Files().Vars("vars.yml")
	layers, _ := world.Files().AllVars([]string{"vars.yml"})
	wantTypes[*value.Dict, string](layer.Vars, layer.File)
	world.IncludeVars("oak", layer)

	variables := new(vars.Scope).WithDefinitions(layer).WithDefaults(layers).WithDefaults(world.Extra)
	variables.Use(world.NewSession())
	wantTypes[string, error](variables.RenderFile("motd.j2", zeroOptions(variables.RenderFile)))
}

var (
	_ = vars.Listing{Names: []string{}, Stringify: true, KeepUnresolved: true, Redact: true}
	_ = vars.Unresolved{Name: "", Err: error(nil)}
	_ = func(e *vars.Explanation) {
		*e = vars.Explanation{Name: "", Value: any(nil), Err: error(nil), Elided: true, Uses: []*vars.Explanation{}}
		wantTypes[string, any](e.Definitions[0].Layer, e.Definitions[0].Text)
		wantTypes[string, int](e.Definitions[0].Place.File, e.Definitions[0].Place.Line)
	}
)

func wantTypes[A, B any](A, B) {}

func zeroOptions[T any](func(string, T) (string, error)) (zero T) { return zero }
