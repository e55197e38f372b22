package filters

import (
	"errors"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func selectionFilters() table {
	return table{
		"map":        lazy("* **", mapItems),
		"select":     lazy("* **", selection{keepIf: true}.run),
		"reject":     lazy("* **", selection{}.run),
		"selectattr": lazy("* **", selection{keepIf: true, byAttribute: true}.run),
		"rejectattr": lazy("* **", selection{byAttribute: true}.run),
		"attr":       lazy("name", pythonAttribute),
		"extract":    lazy("container ?morekeys", extract),
	}
}

// attributePath is the keys and indexes that an attribute such as "a.0.b" stands for.
type attributePath []any

func parseAttribute(attribute any) attributePath {
	if attribute == nil {
		return nil
	}
	text, ok := attribute.(string)
	if !ok {
		return attributePath{attribute}
	}
	return each.Map(strings.Split(text, "."), func(part string) any {
		if index, ok := numberOrWord(part).(int); ok {
			return index
		}
		return part
	})
}

// follow may return an undefined value. A fallback other than none stands in for each missing step.
func (p attributePath) follow(c *jinja.Call, v, fallback any) (any, error) {
	v, err := p.carry(c, v, fallback)
	if err != nil {
		return nil, err
	}
	return c.Resolve(v)
}

// carry is follow, but may return a [jinja.Unsealed].
func (p attributePath) carry(c *jinja.Call, v, fallback any) (_ any, err error) {
	for _, key := range p {
		if v, err = c.CarryItem(v, key); err != nil {
			return nil, err
		}
		if fallback != nil && jinja.IsMissing(v) {
			v = fallback
		}
	}
	return v, nil
}

// pluck returns an attribute of each item, or the items themselves if the attribute is none.
func pluck(c *jinja.Call, items []any, attribute any) ([]any, error) {
	path := parseAttribute(attribute)
	if path == nil {
		return items, nil
	}
	return each.Try(items, func(item any) (any, error) { return defined(path.follow(c, item, nil)) })
}

// itemsIfTrue iterates as map and select do, which take any false value as empty.
func itemsIfTrue(c *jinja.Call, in any) ([]any, error) {
	if truth, err := jinja.Truth(in); !truth {
		return nil, err
	}
	return c.CarryItems(in)
}

func mapItems(c *jinja.Call, in any) (any, error) {
	items, err := itemsIfTrue(c, in)
	if len(items) == 0 {
		return value.NewList(), err
	}
	if len(c.Rest) == 0 {
		return mapAttribute(c, items)
	}
	filter, err := c.Partial(jinja.FilterPlugin, value.Str(c.Rest[0]), c.Rest[1:], c.Keywords)
	if err != nil {
		return nil, asRuntimeError(err)
	}
	return listOrError(each.Try(items, filter))
}

// asRuntimeError drops the kind of an error about an unknown name, which in an argument is not a syntax error.
func asRuntimeError(err error) error {
	return diag.WithHint(errors.New(err.Error()), diag.Hint(err))
}

func mapAttribute(c *jinja.Call, items []any) (any, error) {
	if !c.Keywords.Has("attribute") {
		return nil, errors.New("name a filter, or give attribute=")
	}
	if err := onlyKeywords(c, "attribute", "default"); err != nil {
		return nil, err
	}
	path, fallback := parseAttribute(pyvalue.Get(c.Keywords, "attribute", nil)), pyvalue.Get(c.Keywords, "default", nil)
	return listOrError(each.Try(items, func(item any) (any, error) { return path.carry(c, item, fallback) }))
}

type selection struct{ keepIf, byAttribute bool }

func (s selection) run(c *jinja.Call, in any) (any, error) {
	items, err := itemsIfTrue(c, in)
	if len(items) == 0 {
		return value.NewList(), err
	}
	var path attributePath
	args := c.Rest
	if s.byAttribute {
		if len(args) == 0 {
			return nil, errors.New("name the attribute to test")
		}
		path, args = parseAttribute(args[0]), args[1:]
	}
	var test func(any) (any, error)
	if len(args) > 0 {
		if test, err = c.Partial(jinja.TestPlugin, value.Str(args[0]), args[1:], c.Keywords); err != nil {
			return nil, asRuntimeError(err)
		}
	}
	var kept []any
	for _, item := range items {
		verdict, err := path.carry(c, item, nil)
		if err == nil && test != nil {
			verdict, err = test(verdict)
		}
		if err != nil {
			return nil, err
		}
		passes, err := jinja.Truth(verdict)
		if err != nil {
			return nil, err
		}
		if passes == s.keepIf {
			kept = append(kept, item)
		}
	}
	return value.NewList(kept...), nil
}

func pythonAttribute(c *jinja.Call, in any) (any, error) {
	name, err := c.Text(0, "")
	if err != nil {
		return nil, err
	}
	return c.PyAttr(in, name)
}

func extract(c *jinja.Call, key any) (_ any, err error) {
	var moreKeys []any
	if more := c.Arg(1, nil); is[*value.List](more) {
		if moreKeys, err = definedItems(c, more); err != nil {
			return nil, err
		}
	} else if more != nil {
		moreKeys = []any{more}
	}
	return append(attributePath{key}, moreKeys...).follow(c, c.Arg(0, nil), nil)
}
