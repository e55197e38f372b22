package lookups

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func list(c *jinja.Call) ([]any, error) { return slices.Clone(c.Rest), nil }

func items(c *jinja.Call) ([]any, error) { return spread(c.Rest), nil }

// spread replaces each list among the terms by its elements.
func spread(terms []any) []any {
	return each.Concat(terms, pyvalue.Spread)
}

func indexedItems(c *jinja.Call) ([]any, error) {
	results := spread(c.Rest)
	for i, item := range results {
		results[i] = value.Tuple{i, item}
	}
	return results, nil
}

func flattened(c *jinja.Call) ([]any, error) { return appendFlattened(nil, c.Rest), nil }

// appendFlattened stops each list at the text None or null, as Ansible does.
func appendFlattened(flat, terms []any) []any {
	for _, term := range terms {
		if term == "None" || term == "null" {
			break
		}
		if inner, ok := term.(*value.List); ok {
			flat = appendFlattened(flat, inner.Items)
		} else {
			flat = append(flat, term)
		}
	}
	return flat
}

func dictEntries(c *jinja.Call) ([]any, error) {
	var results []any
	for _, term := range c.Rest {
		dict, ok := c.Mapping(term)
		if !ok {
			return nil, phrase.Errorf("the dict "+phrase.NeedsDict+", not %s", value.TypeName(term))
		}
		for key, v := range dict.Pairs() {
			results = append(results, value.DictOf("key", key, "value", v))
		}
	}
	return results, nil
}

func randomChoice(c *jinja.Call) ([]any, error) {
	if len(c.Rest) == 0 {
		return nil, nil
	}
	return []any{c.Rest[rand.IntN(len(c.Rest))]}, nil
}

// columns returns the elements of each term.
func columns(c *jinja.Call, lookup string) ([][]any, error) {
	if len(c.Rest) == 0 {
		return nil, phrase.Errorf(phrase.NeedsElements, lookup)
	}
	return each.Try(c.Rest, c.Elements)
}

func together(c *jinja.Call) ([]any, error) {
	columns, err := columns(c, "together")
	var results []any
	for i := 0; slices.ContainsFunc(columns, func(column []any) bool { return i < len(column) }); i++ {
		row := make([]any, len(columns))
		for j, column := range columns {
			if i < len(column) {
				row[j] = column[i]
			}
		}
		results = append(results, value.NewList(spread(row)...))
	}
	return results, err
}

// nested flattens a row by one level each time that it grows, and once more at the end.
func nested(c *jinja.Call) ([]any, error) {
	columns, err := columns(c, "nested")
	if err != nil {
		return nil, err
	}
	return combine(c, slices.Clone(columns[0]), columns[1:], func(row, item any) any {
		return value.NewList(spread([]any{row, item})...)
	})
}

func cartesian(c *jinja.Call) ([]any, error) {
	columns, err := columns(c, "cartesian")
	if err != nil {
		return nil, err
	}
	return combine(c, []any{value.Tuple{}}, columns, func(row, item any) any {
		start, _ := row.(value.Tuple)
		return append(slices.Clip(start), item)
	})
}

// combine extends every row by every element of each column in turn, and then spreads each row.
func combine(c *jinja.Call, rows []any, columns [][]any, extend func(row, item any) any) ([]any, error) {
	for _, column := range columns {
		if err := jinja.CheckItems(len(rows) * len(column)); err != nil {
			return nil, err
		}
		var longer []any
		for _, row := range rows {
			for _, item := range column {
				extended := extend(row, item)
				size, _ := jinja.Len(extended)
				if err := c.Spend(size); err != nil {
					return nil, err
				}
				longer = append(longer, extended)
			}
		}
		rows = longer
	}
	for i, row := range rows {
		elements, err := c.Elements(row)
		if err != nil {
			return nil, err
		}
		flat := spread(elements)
		if err := c.Spend(len(flat)); err != nil {
			return nil, err
		}
		rows[i] = value.NewList(flat...)
	}
	return rows, nil
}

func subelements(c *jinja.Call) ([]any, error) {
	owners, path, skipMissing, err := subelementTerms(c.Rest)
	if err != nil {
		return nil, err
	}
	var results []any
	for _, owner := range owners {
		dict, ok := owner.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("each item must be a dict, not %s", value.TypeName(owner))
		}
		if wasSkipped(dict) {
			continue
		}
		rest, elements, err := takeList(dict, path, skipMissing)
		if err != nil {
			return nil, err
		}
		for _, element := range elements {
			results = append(results, value.Tuple{rest, element})
		}
	}
	return results, nil
}

func subelementTerms(terms []any) (owners []any, path []string, skipMissing bool, err error) {
	errUsage := phrase.Errorf("needs " + phrase.SubelementTypes)
	if len(terms) != 2 && len(terms) != 3 {
		return nil, nil, false, phrase.Errorf(phrase.SubelementCount + " terms")
	}
	key, ok := terms[1].(string)
	if !ok {
		return nil, nil, false, errUsage
	}
	if len(terms) == 3 {
		flags, ok := terms[2].(*value.Dict)
		if !ok {
			return nil, nil, false, phrase.Errorf(phrase.SubelementFlags + " with skip_missing")
		}
		skipMissing = (&options{given: flags}).flag("skip_missing", false)
	}
	switch first := terms[0].(type) {
	case *value.List:
		owners = first.Items
	case *value.Dict:
		if !wasSkipped(first) {
			owners = pyvalue.Values(first)
		}
	default:
		err = errUsage
	}
	return owners, strings.Split(key, "."), skipMissing, err
}

// wasSkipped recognises the registered result of a task that did not run.
func wasSkipped(result *value.Dict) bool {
	skipped, ok := result.Get("skipped")
	return ok && skipped != false
}

// takeList returns the list at a path of keys, and a copy of dict without it.
func takeList(dict *value.Dict, path []string, skipMissing bool) (rest *value.Dict, elements []any, err error) {
	found, ok := dict.Get(path[0])
	inner, isDict := found.(*value.Dict)
	list, isList := found.(*value.List)
	rest = dict.Clone()
	switch {
	case len(path) == 1 && isList:
		rest.Delete(path[0])
		return rest, list.Items, nil
	case len(path) == 1 && ok:
		return nil, nil, phrase.Errorf(phrase.SubelementTarget+", not %s", value.Repr(path[0]), "list", value.TypeName(found))
	case isDict:
		inner, elements, err = takeList(inner, path[1:], skipMissing)
		rest.Set(path[0], inner)
		return rest, elements, err
	case skipMissing:
		return nil, nil, nil
	case ok:
		return nil, nil, phrase.Errorf(phrase.SubelementTarget+", not %s", value.Repr(path[0]), "dictionary", value.TypeName(found))
	}
	return nil, nil, phrase.Errorf(phrase.SubelementKey, path[0])
}
