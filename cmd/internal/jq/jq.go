// Package jq runs --jq expressions. It is gojq, but keeps the order of keys and the spelling of numbers,
// and its errors quote no secret.
package jq

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Query is a compiled expression. It is not safe for concurrent use.
type Query struct {
	flag       string // for errors to name
	expression string
	code       *gojq.Code
	arguments  []any
	objects    *objects // of the input in hand
}

// Compile prepares a flag's expression. Each argument is NAME=VALUE, and sets $NAME.
func Compile(flag, expression string, arguments []string) (*Query, error) {
	parsed, err := gojq.Parse(expression)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("%s: %w at character %d", flag, err, syntax.Offset)
	}
	keepOrder(parsed)
	q := &Query{flag: flag, expression: expression}
	var names []string
	for _, pair := range arguments {
		name, text, _ := strings.Cut(pair, "=")
		names, q.arguments = append(names, "$"+name), append(q.arguments, text)
	}
	options := append(q.orderFunctions(), gojq.WithVariables(names), gojq.WithEnvironLoader(os.Environ))
	if q.code, err = gojq.Compile(parsed, options...); err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return q, nil
}

// Run returns the results up to the first error, each as JSON; with raw, a string is returned as it is.
// The error may quote parts of v only if v is public, that is, known to hold no secret.
func (q *Query) Run(v any, raw, public bool) (results [][]byte, err error) {
	q.objects = newObjects()
	for outputs := q.code.Run(q.objects.convert(v), q.arguments...); ; {
		result, ok := outputs.Next()
		if !ok {
			return results, nil
		}
		if err, failed := result.(error); failed {
			return results, q.failure(err, public)
		}
		if text, ok := result.(string); ok && raw {
			results = append(results, []byte(text))
		} else {
			results = append(results, q.objects.appendJSON(nil, result))
		}
	}
}

// Values is Run for a caller that goes on with the results. After an error it returns none.
func (q *Query) Values(v any, public bool) ([]any, error) {
	lines, err := q.Run(v, false, public)
	if err != nil {
		return nil, err
	}
	return each.Try(lines, func(line []byte) (any, error) { return value.ParseJSON(string(line)) })
}

// Holds reports whether any result is neither false nor null, as select would. Its error quotes no part of v.
func (q *Query) Holds(v any) (bool, error) {
	results, err := q.Values(v, false)
	return slices.ContainsFunc(results, func(result any) bool { return result != nil && result != false }), err
}

// TypeName returns jq's name for the type of one of the Values.
func TypeName(v any) string {
	return gojq.TypeOf(newObjects().convert(v))
}
