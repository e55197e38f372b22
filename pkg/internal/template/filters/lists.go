package filters

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func listFilters() table {
	length := lazy("", func(_ *jinja.Call, in any) (any, error) { return jinja.Len(in) })
	return table{
		"length":  length,
		"count":   length,
		"list":    lazy("", toList),
		"first":   lazy("", itemAtEnd("first")),
		"last":    lazy("", itemAtEnd("last")),
		"reverse": lazy("", reverse),
		"join":    lazy("?d ?attribute", onItems(join)),
		"sum":     lazy("?attribute ?start", onItems(sum)),
		"batch":   lazy("linecount ?fill_with", onItems(batch)),
		"slice":   lazy("slices ?fill_with", onItems(slice)),
		"flatten": declare(jinja.Carrying, "?levels ?skip_nulls", onItems(flatten)),
	}
}

func toList(c *jinja.Call, in any) (any, error) {
	items, err := c.CarryItems(in)
	return value.ListOf(items), cmp.Or(firstUndefined(items), err)
}

func itemAtEnd(end string) runner {
	return func(c *jinja.Call, in any) (any, error) {
		switch items, err := c.Elements(in); {
		case len(items) == 0:
			return jinja.Undefinedf("an empty sequence has no %s item", end), err
		case end == "first":
			return c.Carry(items[0])
		default:
			return c.Carry(items[len(items)-1])
		}
	}
}

func reverse(c *jinja.Call, in any) (any, error) {
	if text, ok := in.(string); ok {
		chars := []rune(text)
		slices.Reverse(chars)
		return string(chars), nil
	}
	items, err := definedItems(c, in)
	reversed := value.ListOf(items)
	slices.Reverse(reversed.Items)
	return reversed, err
}

func join(c *jinja.Call, items []any) (string, error) {
	separator, err1 := c.Str(c.Arg(0, ""))
	items, err2 := pluck(c, items, c.Arg(1, nil))
	parts, err3 := each.Try(items, c.Str)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return "", err
	}
	return jinja.JoinText(parts, separator)
}

func sum(c *jinja.Call, items []any) (any, error) {
	items, err := pluck(c, items, c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	total := c.Arg(1, 0)
	switch start := total.(type) {
	case string:
		return nil, jinja.TypeErrorf("text cannot be summed; use join")
	case *value.List:
		return concatenate(start, items)
	}
	for i, item := range items {
		if start, ok := total.(float64); ok {
			return sumFloats(start, items[i:])
		}
		if total, err = c.Operate("+", total, item); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func concatenate(start *value.List, lists []any) (any, error) {
	all := slices.Clone(start.Items)
	for _, item := range lists {
		list, ok := item.(*value.List)
		if !ok {
			return nil, wrongType("lists to add to a list", item)
		}
		if err := jinja.CheckItems(len(all) + len(list.Items)); err != nil {
			return nil, err
		}
		all = append(all, list.Items...)
	}
	return value.NewList(all...), nil
}

// sumFloats keeps what each addition rounds away, as Python's sum does.
func sumFloats(total float64, items []any) (any, error) {
	var lost float64
	for _, item := range items {
		x, ok := jinja.AsFloat(item)
		if !ok {
			return nil, wrongType("numbers", item)
		}
		larger, smaller := total, x
		if math.Abs(larger) < math.Abs(smaller) {
			larger, smaller = smaller, larger
		}
		total += x
		lost += larger - total + smaller
	}
	if !pymath.IsFinite(lost) {
		return total, nil
	}
	return total + lost, nil
}

func batch(c *jinja.Call, items []any) (any, error) {
	var rows, row []any
	size, filler := c.Arg(0, nil), c.Arg(1, nil)
	for _, item := range items {
		if value.Equal(len(row), size) {
			rows, row = append(rows, value.NewList(row...)), nil
		}
		row = append(row, item)
	}
	if len(row) > 0 && filler != nil {
		full, err := c.Int(0, 0)
		if err := cmp.Or(err, jinja.CheckItems(max(full, 0))); err != nil {
			return nil, err
		}
		for len(row) < full {
			row = append(row, filler)
		}
	}
	if len(row) > 0 {
		rows = append(rows, value.NewList(row...))
	}
	return value.NewList(rows...), nil
}

func slice(c *jinja.Call, items []any) (any, error) {
	count, err := c.Int(0, 0)
	if err := cmp.Or(err, jinja.CheckItems(max(count, 0))); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, errors.New("the number of slices must not be 0")
	}
	columns := make([]any, max(count, 0))
	size, longer := len(items)/count, len(items)%count
	for i := range columns {
		taken := size
		if i < longer {
			taken++
		}
		column := value.ListOf(items[:taken])
		if filler := c.Arg(1, nil); filler != nil && i >= longer {
			column.Items = append(column.Items, filler)
		}
		columns[i], items = column, items[taken:]
	}
	return value.NewList(columns...), nil
}

func flatten(c *jinja.Call, items []any) (any, error) {
	levels, err := optionalInt(c, 0, math.MaxInt)
	if err != nil {
		return nil, err
	}
	return listOrError(appendFlat(make([]any, 0, len(items)), items, levels, c.Bool(1, true)))
}

// isNull also holds for the two ways in which a null may have been printed.
func isNull(v any) bool {
	return v == nil || v == "None" || v == "null"
}

func appendFlat(flat, items []any, levels int, skipNulls bool) (_ []any, err error) {
	for _, item := range items {
		switch nested, ok := value.Items(item); {
		case ok && levels > 0:
			if flat, err = appendFlat(flat, nested, levels-1, skipNulls); err != nil {
				return nil, err
			}
		case !skipNulls || !isNull(item):
			flat = append(flat, item)
		}
	}
	return flat, jinja.CheckItems(len(flat))
}
