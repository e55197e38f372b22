// Package jq runs --jq expressions. It is gojq, but keeps the order of keys and the spelling of numbers,
// and its errors quote no secret.
package jq

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/itchyny/gojq"
)

// Query is a compiled expression. It is not safe for concurrent use.
type Query struct {
	expression string
	code       *gojq.Code
	arguments  []any
	objects    *objects // of the input in hand
}

// Compile prepares an expression. Each argument is NAME=VALUE, and sets $NAME.
func Compile(expression string, arguments []string) (*Query, error) {
	parsed, err := gojq.Parse(expression)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("--jq: %w at character %d", err, syntax.Offset)
	}
	if err == nil {
		err = keepOrder(parsed)
	}
	if err != nil {
		return nil, fmt.Errorf("--jq: %w", err)
	}
	q := &Query{expression: expression}
	var names []string
	for _, pair := range arguments {
		name, text, _ := strings.Cut(pair, "=")
		names, q.arguments = append(names, "$"+name), append(q.arguments, text)
	}
	options := append(q.orderFunctions(), gojq.WithVariables(names), gojq.WithEnvironLoader(os.Environ))
	if q.code, err = gojq.Compile(parsed, options...); err != nil {
		return nil, fmt.Errorf("--jq: %w", err)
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
