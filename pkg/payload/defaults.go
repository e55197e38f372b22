package payload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const groupPrefix = "group/"

// defaultLayers returns the module_defaults that apply to a module: those of its groups, then its own.
func (b *Builder) defaultLayers(names []string, levels []any) ([]any, error) {
	entries, err := b.defaultEntries(levels)
	if err != nil {
		return nil, err
	}
	var ofGroups, own []any
	for key, layer := range entries.All() {
		covered, err := b.coveredBy(key)
		switch {
		case err != nil:
			return nil, fmt.Errorf("module_defaults of %s: %w", key, err)
		case layer == nil || !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(covered, name) }):
		case strings.HasPrefix(key, groupPrefix):
			ofGroups = append(ofGroups, layer)
		default:
			own = append(own, layer)
		}
	}
	return append(ofGroups, own...), nil
}

// defaultEntries merges the levels of module_defaults. An inner entry replaces an outer one
// for the same module, however the two spell its name.
func (b *Builder) defaultEntries(levels []any) (*value.Dict, error) {
	entries := &value.Dict{}
	for _, level := range flatten(levels) {
		written, ok := level.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("module_defaults must be written as a dict, not %s", value.TypeName(level))
		}
		for key, layer := range written.All() {
			if covered, _ := b.coveredBy(key); len(covered) == 1 && !strings.HasPrefix(key, groupPrefix) {
				key = covered[0]
			}
			entries.Set(key, layer)
		}
	}
	return entries, nil
}

// coveredBy returns the full names of the modules that a key of module_defaults stands for.
func (b *Builder) coveredBy(key string) ([]string, error) {
	return b.defaults.Get(key, func() ([]string, error) {
		if group, ok := strings.CutPrefix(key, groupPrefix); ok {
			members, found, err := b.finder.Content.ActionGroup(group)
			if err == nil && !found {
				err = errors.New("there is no such action group")
			}
			return members, err
		}
		module, err := b.finder.Find(key, nil)
		switch {
		case err == nil:
			return []string{module.Name()}, nil
		case errors.Is(err, content.ErrNotFound) && b.finder.Content.Root != "":
			return nil, err
		}
		return nil, nil // it may exist, but no task can use it here
	})
}

// flatten replaces each list by its items, and leaves out nil.
func flatten(values []any) []any {
	var flat []any
	for _, v := range values {
		if items, ok := value.Items(v); ok {
			flat = append(flat, flatten(items)...)
		} else if v != nil {
			flat = append(flat, v)
		}
	}
	return flat
}
