// Package jmespath runs JMESPath queries on values, with the answers of Python's jmespath library.
//
// Go's libraries for the language work on maps and float64, and so would lose the order of keys,
// the difference between 1 and 1.0, and large integers.
package jmespath

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxElements bounds the work of a query such as [@,@][] | [@,@][] | ..., which doubles at each step.
const maxElements = 10_000_000

// Search evaluates a query. It renders only the parts of data that it reads, and the result may share them.
func Search(session *jinja.Session, query string, data any) (any, error) {
	run, err := parse(query)
	if err != nil {
		return nil, err
	}
	s := search{session: session}
	if result := run(&s, s.read(data)); s.err == nil {
		return result, nil
	}
	return nil, s.err
}

// search is the state of one evaluation. The first error sticks.
type search struct {
	session  *jinja.Session
	elements int
	err      error
}

// fail records an error. It returns null, so that the rest of the query has nothing to work on.
func (s *search) fail(err error) any {
	s.err = cmp.Or(s.err, err)
	return nil
}

// orFail returns v, unless there is an error.
func (s *search) orFail(v any, err error) any {
	if err != nil {
		return s.fail(err)
	}
	return v
}

// read renders the top level of an element.
func (s *search) read(element any) any {
	v, err := s.session.Resolve(element)
	if undefined, ok := v.(*jinja.Undefined); ok {
		err = undefined
	}
	if err != nil {
		return s.fail(err)
	}
	if dict, ok := s.session.Mapping(v); ok {
		return dict
	}
	return v
}

// force renders all of a value.
func (s *search) force(v any) any { return s.orFail(s.session.Force(v)) }

type expression func(s *search, v any) any

func current(_ *search, v any) any {
	return v
}

func constant(fixed any) expression {
	return func(*search, any) any { return fixed }
}

func field(name string) expression {
	return func(s *search, v any) any {
		dict, _ := v.(*value.Dict)
		found, _ := dict.Get(name)
		return s.read(found)
	}
}

func pipe(first, second expression) expression {
	return func(s *search, v any) any { return second(s, first(s, v)) }
}

func index(i int) expression {
	return func(s *search, v any) any {
		items, _ := listItems(v)
		if i < -len(items) || i >= len(items) {
			return nil
		}
		return s.read(items[(i+len(items))%len(items)])
	}
}

// slice takes a start, a stop and a step, each an int or nil.
func slice(bounds [3]any) expression {
	return func(s *search, v any) any {
		items, ok := listItems(v)
		if !ok {
			return nil
		}
		picked, err := jinja.Slice(items, bounds[0], bounds[1], bounds[2])
		if err != nil {
			return s.fail(errors.New("the step of a slice must not be 0"))
		}
		return value.NewList(picked...)
	}
}

// listItems takes no tuple, as in Python.
func listItems(v any) ([]any, bool) {
	if list, ok := v.(*value.List); ok {
		return list.Items, true
	}
	return nil, false
}

func dictValues(v any) (values []any, ok bool) {
	dict, ok := v.(*value.Dict)
	return pyvalue.Values(dict), ok
}

func flatten(s *search, v any) any {
	items, ok := listItems(v)
	if !ok {
		return nil
	}
	var flat []any
	for _, item := range each.Map(items, s.read) {
		if nested, ok := listItems(item); ok && len(flat) <= maxElements {
			flat = append(flat, nested...)
		} else {
			flat = append(flat, item)
		}
	}
	return value.NewList(flat...)
}

// project evaluates an expression on every element, and drops the nulls.
func project(elements func(any) ([]any, bool), apply expression) expression {
	return func(s *search, v any) any {
		items, ok := elements(v)
		s.elements += len(items)
		if s.elements > maxElements {
			return s.fail(fmt.Errorf("the query visits more than the limit of %d elements", maxElements))
		}
		if !ok {
			return nil
		}
		results := value.NewList()
		for _, item := range items {
			if result := apply(s, s.read(item)); result != nil {
				results.Items = append(results.Items, result)
			}
		}
		return results
	}
}

// isTrue differs from Python's truth in that 0 is true.
func isTrue(v any) bool {
	return value.Truthy(v) || typeOf(v) == "number"
}

func when(condition, then expression) expression {
	return func(s *search, v any) any {
		if !isTrue(condition(s, v)) {
			return nil
		}
		return then(s, v)
	}
}

func negate(operand expression) expression {
	return func(s *search, v any) any { return !isTrue(operand(s, v)) }
}

func shortCircuit(left, right expression, decisive bool) expression {
	return func(s *search, v any) any {
		if result := left(s, v); isTrue(result) == decisive {
			return result
		}
		return right(s, v)
	}
}

func comparison(operator string, left, right expression) expression {
	isOrdered := func(v any) bool { return typeOf(v) == "number" || typeOf(v) == "string" }
	return func(s *search, v any) any {
		a, b := left(s, v), right(s, v)
		if operator == "==" || operator == "!=" {
			return (typeOf(a) == typeOf(b) && value.Equal(s.force(a), s.force(b))) == (operator == "==")
		}
		if !isOrdered(a) || !isOrdered(b) {
			return nil
		}
		order, err := jinja.Compare(a, b)
		if err != nil {
			return s.fail(err)
		}
		return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
	}
}

func evaluateAll(s *search, expressions []expression, v any) []any {
	return each.Map(expressions, func(e expression) any { return e(s, v) })
}

func selectList(items []expression) expression {
	return func(s *search, v any) any {
		if v == nil {
			return nil
		}
		return value.NewList(evaluateAll(s, items, v)...)
	}
}

func selectDict(names []string, values []expression) expression {
	return func(s *search, v any) any {
		if v == nil {
			return nil
		}
		dict := value.NewDict(len(names))
		for i, name := range names {
			dict.Set(name, values[i](s, v))
		}
		return dict
	}
}
