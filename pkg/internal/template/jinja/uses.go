package jinja

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Use is a place where a template names a filter, a test or a lookup.
type Use struct {
	Kind     PluginKind
	Name     string
	Line     int  // in the source
	InBranch bool // it is under an if, or is for each item of a list, and so may never be reached

	unknown error
}

// Uses is what a template names. A name that is computed is not listed.
type Uses struct {
	Plugins   []Use
	Variables []string // the names that it may read as variables
	Branches  bool     // it may pass over some of those
}

// Uses returns what a template names, as far as it parses.
func (e *Engine) Uses(source string) Uses {
	p := parse(e, programKey{source, inVariable, DefaultSyntax()})
	uses := Uses{Plugins: p.uses, Variables: each.Distinct(each.Map(p.references, func(r *nameExpr) string { return r.name }))}
	uses.Branches = slices.ContainsFunc(p.tokens, func(t token) bool {
		return t.isAny("if", "for", "macro", "set", "and", "or", "is", "default", "d", "ternary")
	})
	return uses
}

// pluginNamed returns the filter or test in the arguments of map, select and their kin.
func pluginNamed(filter *pluginExpr) (kind PluginKind, name string, ok bool) {
	kind, at := TestPlugin, 0
	switch fqcn.Short(filter.name) {
	case "map":
		kind = FilterPlugin
	case "selectattr", "rejectattr":
		at = 1
	case "select", "reject":
	default:
		return kind, "", false
	}
	name, ok = textAt(filter.args.positional, at)
	return kind, name, ok
}

// lookupNamed returns the name in a call such as lookup('name').
func lookupNamed(call *callExpr) (string, bool) {
	callee, ok := call.callee.(*nameExpr)
	if !ok || !slices.Contains([]string{"lookup", "query", "q"}, callee.name) {
		return "", false
	}
	return textAt(call.args.positional, 0)
}

// textAt returns an argument that is a string literal.
func textAt(args []expr, at int) (string, bool) {
	if at >= len(args) {
		return "", false
	}
	literal, ok := args[at].(*constant)
	if !ok {
		return "", false
	}
	text, ok := literal.value.(string)
	return text, ok && !value.HoldsJinja(text)
}
