package scope

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// pathStep matches one step into a value: .key, [0] or ['key'].
var pathStep = once.Regexp(`^(?:\.([\pL\pN_-]+)|\[(-?\d+)\]|\['([^']*)'\]|\["([^"]*)"\])`)

// splitPath returns the variable and the keys of a path such as app.ports[0]. Other text has no keys.
func splitPath(path string) (root string, keys []any) {
	root = identifier().FindString(path)
	if root == "" || !strings.HasPrefix(path, root) {
		return path, nil
	}
	for rest := path[len(root):]; rest != ""; {
		step := pathStep().FindStringSubmatch(rest)
		if step == nil {
			return path, nil
		}
		if index, err := strconv.Atoi(step[1] + step[2]); err == nil {
			keys = append(keys, index)
		} else {
			keys = append(keys, strings.Join(step[1:], ""))
		}
		rest = rest[len(step[0]):]
	}
	return root, keys
}

// pathTemplate returns the template that gives a path's value. It renders no other part of the variable.
func pathTemplate(root string, keys []any) any {
	for _, key := range keys {
		root += "[" + value.Repr(key) + "]"
	}
	return value.Trusted("{{ "+root+" }}", "", 0)
}

// Follow returns what a name or a path leads to among finished values, and the variable that holds it.
func Follow(values *value.Dict, path string) (v any, root string, found bool) {
	if v, found = values.Get(path); found {
		return v, path, true
	}
	root, keys := splitPath(path)
	v, found = values.Get(root)
	for _, key := range keys {
		dict, _ := v.(*value.Dict)
		items, _ := value.Items(v)
		if index, isIndex := key.(int); isIndex && index >= -len(items) && index < len(items) {
			v = items[(index+len(items))%len(items)]
		} else if v, found = dict.Get(value.Str(key)); !found {
			break
		}
	}
	return v, root, found
}

// matcherOf returns the test of a shell pattern, or nil for a name or a path.
func matcherOf(name string) func(string) bool {
	if _, keys := splitPath(name); keys != nil || !strings.ContainsAny(name, "*?[") {
		return nil
	}
	matches, err := pyre.Glob(name)
	if err != nil {
		return nil
	}
	return func(candidate string) bool {
		fits, _ := matches(candidate) // only a regular expression can fail
		return fits
	}
}

// Position returns the index of the first of l.Names that asks for a resolved name, or -1.
func (l Listing) Position(resolved string) int {
	return slices.IndexFunc(l.Names, func(name string) bool {
		matches := matcherOf(name)
		return name == resolved || matches != nil && matches(resolved)
	})
}

// Exact returns those of l.Names that are no patterns.
func (l Listing) Exact() []string {
	return slices.DeleteFunc(slices.Clone(l.Names), func(name string) bool { return matcherOf(name) != nil })
}

// ExpandNames puts the known names that each shell pattern matches in its place, sorted, and drops repeats.
// One that was meant for a path, as app.*, and matches nothing is kept, so that it fails.
func ExpandNames(names []string, known func() []string) []string {
	return each.Distinct(each.Concat(names, func(name string) []string {
		matches := matcherOf(name)
		if matches == nil {
			return []string{name}
		}
		found := each.Where(known(), func(candidate string) bool { return candidate == name || matches(candidate) })
		if len(found) == 0 && strings.Contains(name, ".") {
			return []string{name}
		}
		slices.Sort(found)
		return found
	}))
}

// matchable lists the variables that a shell pattern can match: all but the magic ones.
func (s *Scope) matchable() []string {
	names := s.stack.names(func(r rank) bool { return isStored(r) || r == rankFacts || r == rankRegistered })
	return slices.DeleteFunc(names, func(name string) bool { return name == "ansible_facts" })
}

// AsWritten returns a definition with each template as its text.
func AsWritten(definition any) any {
	return value.MapLeaves(definition, asText)
}

// SameValue reports whether two values would differ in a record at most by the order of their keys.
func SameValue(a, b any) bool {
	return digest(a) == digest(b)
}
