package filters

import (
	"errors"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func orderFilters() table {
	return table{
		"sort":     lazy("?reverse ?case_sensitive ?attribute", onItems(sortItems)),
		"dictsort": lazy("?case_sensitive ?by ?reverse", sortDict),
		"groupby":  lazy("attribute ?default ?case_sensitive", onItems(groupBy)),
		"min":      lazy("?case_sensitive ?attribute", onItems(extreme(-1))),
		"max":      lazy("?case_sensitive ?attribute", onItems(extreme(+1))),
	}
}

// keyer finds the value by which an item is compared.
type keyer struct {
	path          attributePath
	fallback      any
	caseSensitive bool
}

func (k keyer) keys(c *jinja.Call, items []any) ([]any, error) {
	return each.Try(items, func(item any) (any, error) {
		key, err := k.path.follow(c, item, k.fallback)
		if err != nil {
			return nil, err
		}
		switch text, isText := key.(string); {
		case !isText:
			return c.Force(key)
		case k.caseSensitive:
			return key, nil
		default:
			return jinja.Lower(text), nil
		}
	})
}

func sortItems(c *jinja.Call, items []any) (any, error) {
	attributes := []any{c.Arg(2, nil)}
	if text, ok := attributes[0].(string); ok {
		attributes = value.ListOf(strings.Split(text, ",")).Items
	}
	columns, err := each.Try(attributes, func(attribute any) ([]any, error) {
		return keyer{path: parseAttribute(attribute), caseSensitive: c.Bool(1, false)}.keys(c, items)
	})
	if err != nil {
		return nil, err
	}
	// Even a single key goes in a tuple, where equal keys need not have an order.
	return jinja.SortedBy(items, transpose(columns, len(items), nil).Items, c.Bool(0, false))
}

func sortDict(c *jinja.Call, in any) (any, error) {
	side, ok := map[string]int{"key": 0, "value": 1}[value.Str(c.Arg(1, "key"))]
	if !ok {
		return nil, errors.New("by must be key or value")
	}
	dict, err := resolvedDict(c, in)
	if err != nil {
		return nil, err
	}
	pairs := pairsOf(dict)
	keys, err := keyer{path: attributePath{side}, caseSensitive: c.Bool(0, false)}.keys(c, pairs)
	if err != nil {
		return nil, err
	}
	return jinja.SortedBy(pairs, keys, c.Bool(2, false))
}

func groupBy(c *jinja.Call, items []any) (any, error) {
	by := keyer{parseAttribute(c.Arg(0, nil)), c.Arg(1, nil), c.Bool(2, false)}
	keys, err := by.keys(c, items)
	if err != nil {
		return nil, err
	}
	order, err := jinja.OrderOfKeys(keys, false)
	var groups []any
	for len(order) > 0 && err == nil {
		size := 1
		for size < len(order) && value.Equal(keys[order[size]], keys[order[0]]) {
			size++
		}
		var asWritten any
		asWritten, err = by.path.follow(c, items[order[0]], by.fallback)
		groups, order = append(groups, value.Tuple{asWritten, jinja.InOrder(items, order[:size])}), order[size:]
	}
	return value.NewList(groups...), err
}

// extreme finds the first least item for a side of -1, and the first greatest for +1.
func extreme(side int) func(*jinja.Call, []any) (any, error) {
	return func(c *jinja.Call, items []any) (any, error) {
		if len(items) == 0 {
			return jinja.Undefinedf("an empty sequence has no least or greatest item"), nil
		}
		keys, err := keyer{path: parseAttribute(c.Arg(1, nil)), caseSensitive: c.Bool(0, false)}.keys(c, items)
		if err != nil {
			return nil, err
		}
		return jinja.ExtremeBy(items, keys, side)
	}
}
