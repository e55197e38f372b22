package jinja

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
)

// Library holds the plugins: ansible.builtin's by short name, and a collection's by full name.
type Library struct {
	Filters, Tests, Lookups map[string]*Function
	// Elsewhere names the collection of plugins that are known but not available by short name.
	Elsewhere map[string]string
}

// Filter finds a filter by the name that a template would use.
func (s *Session) Filter(name string) (*Function, error) {
	return s.engine.options.Library.filter(name)
}

// Test finds a test by the name that a template would use.
func (s *Session) Test(name string) (*Function, error) {
	return s.engine.options.Library.test(name)
}

func (l *Library) filter(name string) (*Function, error) {
	return l.find(l.Filters, "filter", name, KindSyntax)
}

func (l *Library) test(name string) (*Function, error) {
	return l.find(l.Tests, "test", name, KindSyntax)
}

func (l *Library) lookup(name string) (*Function, error) {
	return l.find(l.Lookups, "lookup", name, KindOther)
}

func (l *Library) find(table map[string]*Function, role, name string, kind Kind) (*Function, error) {
	short := shortName(name)
	if f, ok := table[short]; ok {
		return f, nil
	}
	return nil, diag.WithHint(errorf(kind, "unknown %s %q", role, name), l.hint(table, role, short))
}

func shortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

func (l *Library) hint(table map[string]*Function, role, name string) string {
	known := slices.Sorted(maps.Keys(table))
	for _, full := range known {
		if strings.HasSuffix(full, "."+name) {
			return fmt.Sprintf("did you mean %q?", full)
		}
	}
	collection := l.Elsewhere[name]
	if strings.Count(name, ".") >= 2 {
		collection = name[:strings.LastIndexByte(name, '.')]
		known = slices.DeleteFunc(known, func(full string) bool { return !strings.HasPrefix(full, collection+".") })
	}
	if collection == "" {
		if suggestion := spell.Suggest(name, known); suggestion != "" {
			return suggestion
		}
		return fmt.Sprintf("a project's own Python %s plugins are not supported", role)
	}
	if nearest := spell.Nearest(name, known); len(nearest) > len(collection) && isMisspelling(name, nearest) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("it comes from the collection %s, whose Python plugins are not supported", collection)
}

// isMisspelling compares two qualified names by their last parts alone.
func isMisspelling(name, candidate string) bool {
	last := func(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }
	return spell.Nearest(last(name), []string{last(candidate)}) != ""
}
