package constructed

import (
	"errors"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// keyedGroup is one item of keyed_groups.
type keyedGroup struct {
	key               rule
	prefix, separator string
	parent            any // a definition
	defaultValue      any
	trailingSeparator any
}

func (p *Plugin) readKeyedGroups(top *value.Dict) error {
	content, _ := top.Get("keyed_groups")
	list, isList := content.(*value.List)
	if content == nil {
		return nil
	}
	if !isList {
		return p.placeOf(top, "keyed_groups").Errorf("keyed_groups must be a list")
	}
	for i, item := range list.Items {
		place := diag.Place{File: p.Document.File, Line: p.Document.ItemLine(list, i)}
		entry, _ := item.(*value.Dict)
		if entry.Len() == 0 {
			return place.Errorf("each item of keyed_groups must be a mapping with a key")
		}
		option := func(name string, fallback any) any { return pyvalue.Get(entry, name, fallback) }
		keyed := keyedGroup{
			key:    rule{"the keyed group", option("key", nil), place},
			prefix: value.Str(option("prefix", "")), separator: value.Str(option("separator", "_")),
			parent: option("parent_group", nil), defaultValue: option("default_value", nil), trailingSeparator: option("trailing_separator", nil),
		}
		if keyed.defaultValue != nil && keyed.trailingSeparator != nil {
			return place.Errorf("a keyed group takes default_value or trailing_separator, not both")
		}
		p.keyedGroups = append(p.keyedGroups, keyed)
	}
	return nil
}

func (p *Plugin) joinKeyed(host *hostdb.Host, vars *jinja.Vars, keyed keyedGroup) error {
	key, err := keyed.key.evaluate(vars)
	if err != nil {
		return p.failed(host, keyed.key, err)
	}
	suffixes, ok := keyed.suffixes(key.Value)
	switch {
	case !ok && !value.Truthy(key.Value):
		return p.failed(host, keyed.key, errors.New("its key is empty"))
	case !ok:
		return diag.WithHint(keyed.key.place.Errorf("the key gives %s for the host %s, not text, a list or a mapping", value.TypeName(key.Value), host),
			"end the expression with | string")
	}
	parent, err := vars.Render(keyed.parent)
	if err != nil && len(suffixes) > 0 {
		return p.failed(host, keyed.key, err)
	}
	start := keyed.prefix + keyed.separator
	if keyed.prefix == "" && !p.leadingSeparator {
		start = ""
	}
	for _, suffix := range suffixes {
		group, err := p.join(host, start+suffix, keyed.key.place)
		if err == nil && value.Truthy(parent.Value) {
			err = keyed.key.place.Wrap(p.adopt(value.Str(parent.Value), group))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Plugin) adopt(parentName string, child *hostdb.Group) error {
	parent, err := p.Builder.Group(hostdb.SafeName(parentName))
	if err != nil {
		return err
	}
	return p.Builder.AddChild(parent, child)
}

// suffixes returns the end of the name of each group that a key stands for.
func (k keyedGroup) suffixes(key any) (suffixes []string, ok bool) {
	switch key := k.orDefault(key).(type) {
	case string:
		return []string{key}, key != "" || k.defaultValue != nil
	case *value.List:
		return each.Map(key.Items, func(item any) string { return value.Str(k.orDefault(item)) }), true
	case *value.Dict:
		return pyvalue.Entries(key, func(name, item any) string {
			if (item == nil || item == "") && k.trailingSeparator == false {
				return value.Str(name)
			}
			return value.Str(name) + k.separator + value.Str(k.orDefault(item))
		}), true
	}
	return nil, false
}

func (k keyedGroup) orDefault(v any) any {
	if k.defaultValue != nil && (v == nil || v == "") {
		return value.Str(k.defaultValue)
	}
	return v
}
