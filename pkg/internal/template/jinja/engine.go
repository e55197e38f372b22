// Package jinja evaluates Jinja 3.1 the way ansible-core 2.20 sets it up.
//
// An Engine compiles each template once and is shared by all goroutines. A Session does the work
// of one goroutine. It binds a Scope, which holds one host's definitions, into Vars, which renders
// each leaf of a definition when it is first touched and keeps the result.
//
// Inside a template a value is one of package value's, or an *Undefined, Omit, a Range, a
// TimeDelta, a *Vars (a lazy mapping such as hostvars), or something to call. Containers are always
// package value's, but their elements may be deferred: see Session.Resolve and Session.Force.
//
// Filters, tests and lookups live in other packages and arrive as Functions: the built-in ones in a
// Library, and a project's through Plugins.
package jinja

import (
	"log/slog"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Options configure an Engine.
type Options struct {
	Library Library
	Decrypt func(value.Sealed) (string, error)
	Log     *slog.Logger
	// Extensions is the setting jinja2_extensions. jinja2.ext.do and jinja2.ext.loopcontrols have an effect.
	Extensions []string
	// Reuse shares a costly result between scopes in which the definitions that it read are equal.
	Reuse bool
	// AllowBrokenConditionals takes any result of a condition by its truth, and an empty condition as true.
	AllowBrokenConditionals bool
	// NoEmbeddedTemplates leaves Jinja as it is within the strings of a condition or a lookup's terms.
	NoEmbeddedTemplates bool
	// NoDeprecations silences the warnings about what a later Ansible will refuse.
	NoDeprecations bool
}

// Engine compiles templates for all hosts. It is safe for concurrent use.
type Engine struct {
	*shared
	plugins Plugins

	variables once.Map[string, *program] // by source text, for the common case
	others    once.Map[programKey, *program]
}

// shared is what engines that differ only in their Plugins have in common.
type shared struct {
	options  Options
	globals  map[string]any
	methods  methodTables
	warnings once.Warnings
	engines  once.Map[Plugins, *Engine]
}

// NewEngine returns an engine that has compiled nothing yet.
func NewEngine(options Options) *Engine {
	return &Engine{shared: &shared{options: options, globals: newGlobals(), methods: newMethodTables()}}
}

// With returns the engine that asks plugins for each name first, or e itself if plugins is nil.
// Equal Plugins get the same engine, and so share compiled templates and their results.
func (e *Engine) With(plugins Plugins) *Engine {
	if plugins == nil {
		return e
	}
	return e.engines.Value(plugins, func() *Engine { return &Engine{shared: e.shared, plugins: plugins} })
}

// dialect is the kind of place that a source comes from.
type dialect uint8

const (
	inVariable   dialect = iota // backslashes are literal in strings inside {{ }}
	inFile                      // backslashes are escapes
	inInclude                   // as inFile, with no #jinja2: header
	inExpression                // no delimiters
	inCondition                 // no delimiters; strings may hold templates
)

type programKey struct {
	source  string
	dialect dialect
	syntax  Syntax
}

func (e *Engine) compileVariable(source string) *program {
	return e.variables.Value(source, func() *program { return parse(e, programKey{source, inVariable, DefaultSyntax()}).program })
}

func (e *Engine) compile(key programKey) *program {
	return e.others.Value(key, func() *program { return parse(e, key).program })
}

// warn logs each distinct message once, however many hosts give rise to it.
func (e *Engine) warn(message string) {
	e.warnings.Warn(e.options.Log, message)
}
