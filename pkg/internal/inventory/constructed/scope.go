package constructed

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// hostScope is what expressions see of one host.
type hostScope struct {
	definitions, magic *value.Dict
	secret             []string
}

func (p *Plugin) scopeOf(host *hostdb.Host) (*hostScope, error) {
	known, err := p.preview.Host(host)
	if err != nil {
		return nil, err
	}
	magic := value.DictOf(
		"inventory_hostname", host.Name, "inventory_hostname_short", hostname.Short(host.Name),
		"group_names", value.ListOf(known.GroupNames), "inventory_file", nil, "inventory_dir", nil,
	)
	if host.File != "" {
		magic.Update(value.DictOf("inventory_file", host.File, "inventory_dir", host.Dir()))
	}
	return &hostScope{known.Definitions, magic, known.Secret}, nil
}

func (s *hostScope) Lookup(name string) (jinja.Variable, bool) {
	if v, found := s.magic.Get(name); found {
		return jinja.Variable{Value: v, Data: true}, true
	}
	v, found := s.definitions.Get(name)
	return jinja.Variable{Value: v, Secret: slices.Contains(s.secret, name)}, found
}

func (s *hostScope) Names() []string {
	return hostdb.Combine(s.definitions, s.magic, false).Names()
}

var (
	namePattern = once.Regexp(`'[^']*'|"[^"]*"|\w+`)
	callPattern = once.Regexp(`\|\s*(?:\w+\.)*(\w+)|\.(\w+)\(|~`)
	// selectors are the filters and methods that hand on text without making new text.
	selectors = []string{
		"combine", "d", "default", "dict2items", "difference", "first", "flatten", "get", "intersect", "items", "last", "list", "mandatory",
		"map", "max", "min", "reject", "rejectattr", "select", "selectattr", "sort", "string", "ternary", "union", "unique", "values",
	}
)

// markMadeText marks the text that an expression made as Unsafe, and leaves the text that it
// only took from a variable. Neither is ever rendered, but a listing shows the difference.
func markMadeText(result any, expression string, definitions *value.Dict) any {
	taken := map[string]bool{}
	collectText(expression, definitions, taken, map[string]bool{})
	return value.MapLeaves(result, func(leaf any) any {
		if text, isText := leaf.(string); isText && !taken[text] {
			return value.Unsafe(text)
		}
		return leaf
	})
}

// collectText finds the text that can come through an expression unchanged.
func collectText(expression string, definitions *value.Dict, taken, visited map[string]bool) {
	for _, call := range callPattern().FindAllStringSubmatch(expression, -1) {
		if !slices.Contains(selectors, call[1]+call[2]) {
			return
		}
	}
	for _, name := range namePattern().FindAllString(expression, -1) {
		definition, defined := definitions.Get(name)
		if !defined || visited[name] {
			continue
		}
		visited[name] = true
		value.AnyLeaf(definition, func(leaf any) bool {
			switch leaf := leaf.(type) {
			case string:
				taken[leaf] = true
			case *value.Template:
				collectText(leaf.Source, definitions, taken, visited)
			}
			return false
		})
	}
}
