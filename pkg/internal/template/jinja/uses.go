package jinja

import "slices"

// Use is a place where a template names a filter, a test or a lookup.
type Use struct {
	Kind     PluginKind
	Name     string
	Line     int  // in the source
	InBranch bool // it is under an if, and so may never be reached

	unknown error
}

// Uses returns the plugins that a template names, as far as it parses, and the names that it may
// read as variables. A name that is computed, or is an argument of map or select, is not listed.
func (e *Engine) Uses(source string) (plugins []Use, variables []string) {
	p := parse(e, programKey{source, inVariable, DefaultSyntax()})
	for _, reference := range p.references {
		variables = append(variables, reference.name)
	}
	slices.Sort(variables)
	return p.uses, slices.Compact(variables)
}

// lookupNamed returns the name in a call such as lookup('name').
func lookupNamed(call *callExpr) (string, bool) {
	callee, ok := call.callee.(*nameExpr)
	if !ok || !slices.Contains([]string{"lookup", "query", "q"}, callee.name) || len(call.args.positional) == 0 {
		return "", false
	}
	first, ok := call.args.positional[0].(*constant)
	if !ok {
		return "", false
	}
	name, ok := first.value.(string)
	return name, ok
}
