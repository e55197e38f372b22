package jinja

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Library holds the built-in plugins: ansible.builtin's by short name, and a collection's by full name.
type Library struct {
	Filters, Tests, Lookups map[string]*Function
}

// PluginKind is what a template uses a plugin as.
type PluginKind string

// The kinds of plugin that a template can name.
const (
	FilterPlugin PluginKind = "filter"
	TestPlugin   PluginKind = "test"
	LookupPlugin PluginKind = "lookup"
)

// Plugins are asked for a filter, test or lookup before the Library is. The value is comparable and
// safe for concurrent use. Its answers never change, because compiled templates keep them.
type Plugins interface {
	// Find gets the name as the template spells it. It returns nil to leave the name to the Library.
	Find(kind PluginKind, name string) (*Function, error)
}

// Partial finds a filter or test by the name that a template would use, and gives it all but its input.
func (s *Session) Partial(kind PluginKind, name string, args []any, keywords *value.Dict) (func(in any) (any, error), error) {
	f, err := s.engine.Find(kind, name)
	return func(in any) (any, error) {
		result, err := s.Apply(f, in, args, keywords)
		return result, blamePlugin(err, kind, name, f)
	}, err
}

// Find returns the plugin that a template would get by a name.
func (e *Engine) Find(kind PluginKind, name string) (*Function, error) {
	if e.plugins != nil {
		if f, err := e.plugins.Find(kind, name); f != nil || err != nil {
			return f, err
		}
	}
	return e.builtIn(kind, name)
}

func (e *Engine) builtIn(kind PluginKind, name string) (*Function, error) {
	library := &e.options.Library
	table, class := library.Filters, KindSyntax
	switch kind {
	case TestPlugin:
		table = library.Tests
	case LookupPlugin:
		table, class = library.Lookups, KindOther
	}
	short := fqcn.Short(name)
	if f, ok := table[short]; ok {
		return f, nil
	}
	return nil, diag.WithHint(errorf(class, "unknown %s %q", kind, name), hintFor(table, kind, short))
}

func hintFor(table map[string]*Function, kind PluginKind, name string) string {
	known := slices.Sorted(maps.Keys(table))
	for _, full := range known {
		if strings.HasSuffix(full, "."+name) {
			return fmt.Sprintf("did you mean %q?", full)
		}
	}
	if strings.Count(name, ".") < 2 {
		return cmp.Or(spell.Suggest(name, known),
			fmt.Sprintf("a collection's %s needs its full name, and a project's own goes in a directory named %[1]s_plugins", kind))
	}
	collection := name[:strings.LastIndexByte(name, '.')]
	known = slices.DeleteFunc(known, func(full string) bool { return !strings.HasPrefix(full, collection+".") })
	if nearest := spell.Nearest(name, known); len(nearest) > len(collection) && isMisspelling(name, nearest) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("check the name, and that its collection is installed: ansible-galaxy collection install %s", collection)
}

// isMisspelling compares two qualified names by their last parts alone.
func isMisspelling(name, candidate string) bool {
	last := func(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }
	return spell.Nearest(last(name), []string{last(candidate)}) != ""
}
