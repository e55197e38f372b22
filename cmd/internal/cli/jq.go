package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// query is a compiled --jq.
type query struct {
	code      *gojq.Code
	arguments []any
	raw       bool
}

func compileQuery(expression string, args jqArgs, raw bool) (*query, error) {
	parsed, err := gojq.Parse(expression)
	if err != nil {
		var syntax *gojq.ParseError
		if errors.As(err, &syntax) {
			return nil, fmt.Errorf("--jq: %w at character %d", err, syntax.Offset)
		}
		return nil, fmt.Errorf("--jq: %w", err)
	}
	q := &query{raw: raw}
	var names []string
	for _, pair := range args {
		name, text, _ := strings.Cut(pair, "=")
		names, q.arguments = append(names, "$"+name), append(q.arguments, text)
	}
	if q.code, err = gojq.Compile(parsed, gojq.WithVariables(names), gojq.WithEnvironLoader(os.Environ)); err != nil {
		return nil, fmt.Errorf("--jq: %w", err)
	}
	return q, nil
}

// run returns the results up to the first error.
func (q *query) run(v any) (results []any, err error) {
	for outputs := q.code.Run(jqForms{}.of(v, 0), q.arguments...); ; {
		result, ok := outputs.Next()
		if !ok {
			return results, nil
		}
		if err, failed := result.(error); failed {
			var halt *gojq.HaltError
			if errors.As(err, &halt) && halt.Value() == nil {
				return results, nil
			}
			return results, fmt.Errorf("--jq: %w", err)
		}
		results = append(results, result)
	}
}

// text returns the results a line each.
func (q *query) text(v any) (lines []byte, err error) {
	results, err := q.run(v)
	for _, result := range results {
		if text, ok := result.(string); ok && q.raw {
			lines = append(lines, text...)
		} else {
			encoded, _ := gojq.Marshal(result) // it never fails on gojq's own values
			lines = append(lines, encoded...)
		}
		lines = append(lines, '\n')
	}
	return lines, err
}

// values returns the results as values again, for a template.
func (q *query) values(v any) ([]any, error) {
	results, err := q.run(v)
	if err != nil {
		return nil, err
	}
	encoded, _ := gojq.Marshal(results)
	parsed, err := value.ParseJSON(string(encoded))
	items, _ := value.Items(parsed)
	return items, err
}

// jqForms remembers converted containers, since the hosts of a listing share most of theirs.
type jqForms map[any]any

func (known jqForms) of(v any, depth int) any {
	const listedVariable = 4 // the depth of ._meta.hostvars.HOST.NAME
	switch v.(type) {
	case *value.Dict, *value.List:
		if depth == listedVariable {
			if known[v] == nil {
				known[v] = known.convert(v, depth)
			}
			return known[v]
		}
	}
	return known.convert(v, depth)
}

func (known jqForms) convert(v any, depth int) any {
	switch v := v.(type) {
	case nil, bool, int, *big.Int, string:
		return v
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return v
		}
		return json.Number(value.Repr(v)) // so that an untouched 1.0 stays 1.0
	case *value.Dict:
		object := make(map[string]any, v.Len())
		for name, item := range v.All() {
			object[name] = known.of(item, depth+1)
		}
		return object
	}
	items, ok := value.Items(v)
	if !ok {
		return known.convert(report.PlainLeaf(v), depth)
	}
	array := make([]any, len(items))
	for i, item := range items {
		array[i] = known.of(item, depth+1)
	}
	return array
}
