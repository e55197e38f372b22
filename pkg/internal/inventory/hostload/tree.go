package hostload

import (
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const yamlShapeHint = "under a group, hosts, children and vars are mappings: write each host as NAME: on its own line, with no dash"

// dialect tells apart the two formats that describe groups as nested mappings.
type dialect int

const (
	yamlTree dialect = iota // children are nested groups, and one name may stand for a mapping
	tomlTree                // children are a list of names
)

type treeReader struct {
	*loader
	in      *input
	dialect dialect
}

func (l *loader) readTree(in *input, top *value.Dict, d dialect) error {
	r := treeReader{l, in, d}
	for name, body := range top.Pairs() {
		if _, isMapping := body.(*value.Dict); !isMapping && body != nil {
			l.warn(in.atKey(top, name), "%s is skipped, because a group must be a mapping", value.Str(name))
		} else if _, err := r.group(top, name, body); err != nil {
			return err
		}
	}
	return nil
}

// group reads the entry of parent that defines a group.
func (r treeReader) group(parent *value.Dict, key, definition any) (*hostdb.Group, error) {
	name, err := r.name(parent, key, "group")
	if err != nil {
		return nil, err
	}
	body, isMapping := definition.(*value.Dict)
	if !isMapping && definition != nil && r.FindGroup(name) == nil {
		return nil, diag.WithHint(r.in.atKey(parent, key).Errorf("the group %s must be a mapping", name), yamlShapeHint)
	}
	group, err := r.Group(name)
	if err != nil {
		return nil, r.in.atKey(parent, key).Wrap(err)
	}
	for section, content := range body.All() {
		if err := r.section(group, body, section, content); err != nil {
			return nil, err
		}
	}
	return group, nil
}

func (r treeReader) name(parent *value.Dict, key any, kind string) (string, error) {
	name, isText := key.(string)
	if !isText {
		return "", diag.WithHint(r.in.atKey(parent, key).Errorf("the %s name %s is read as %s, not as text", kind, value.Str(key), value.TypeName(key)),
			"put quotes around it")
	}
	return name, nil
}

func (r treeReader) section(group *hostdb.Group, body *value.Dict, section string, content any) error {
	if section != "hosts" && section != "children" && section != "vars" {
		r.warn(r.in.atKey(body, section), "%s under the group %s is skipped: only hosts, children and vars count there", section, group)
		return nil
	}
	if section == "children" && r.dialect == tomlTree {
		return r.in.wrapAtKey(r.addNamedChildren(group, content), body, section)
	}
	if name, isText := textOf(content); isText && r.dialect == yamlTree {
		content = value.DictOf(name, nil)
	}
	entries, isMapping := content.(*value.Dict)
	if !isMapping && content != nil {
		err := r.in.atKey(body, section).Errorf("%s of the group %s must be a mapping, not %s", section, group, kindOf(content))
		if r.dialect == tomlTree {
			return err
		}
		return diag.WithHint(err, yamlShapeHint)
	}
	switch section {
	case "hosts":
		return r.hosts(group, entries)
	case "children":
		return r.children(group, entries)
	}
	return r.SetGroupVars(group, r.in.layer(entries))
}

func (r treeReader) children(parent *hostdb.Group, entries *value.Dict) error {
	for name, body := range entries.Pairs() {
		child, err := r.group(entries, name, body)
		if err != nil {
			return err
		}
		if err := r.AddChild(parent, child); err != nil {
			return r.in.atKey(entries, name).Wrap(err)
		}
	}
	return nil
}

func (r treeReader) hosts(group *hostdb.Group, entries *value.Dict) error {
	for key, content := range entries.Pairs() {
		pattern, err := r.name(entries, key, "host")
		if err != nil {
			return err
		}
		place := func() diag.Place { return r.in.atKey(entries, pattern) }
		vars, isMapping := content.(*value.Dict)
		if !isMapping && value.Truthy(content) {
			return place().Errorf("the variables of the host %s must be a mapping, not %s", pattern, kindOf(content))
		}
		if err := r.declare(group, declaration{pattern: pattern, file: r.in.path, vars: r.in.layer(vars), place: place}); err != nil {
			return err
		}
	}
	return nil
}

// textOf returns text of any kind, as it was written.
func textOf(v any) (string, bool) {
	switch v.(type) {
	case string, value.Unsafe, *value.Template:
		return value.Str(v), true
	}
	return "", false
}

// kindOf describes a value without quoting it.
func kindOf(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case *value.Dict:
		return "a mapping"
	case *value.List:
		return "a list"
	}
	return "a single value"
}
