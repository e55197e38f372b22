package jinja

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type forStatement struct {
	source    expr
	scope     *scope
	item      target
	loopIndex int
	body      body
	otherwise scopedBody
	recursive bool

	// The filter has locals of its own, because loop.last makes it run ahead of the body.
	filter      expr
	filterScope *scope
	filterItem  target
}

func (s *forStatement) run(f *frame, out *output) error {
	source, err := evalResolved(s.source, f)
	if err != nil {
		return err
	}
	return s.iterate(f, out, source, 0)
}

func (s *forStatement) iterate(f *frame, out *output, source any, depth int) error {
	list, ok := source.(*value.List)
	if !ok {
		items, err := f.Elements(source)
		if err != nil {
			return err
		}
		list = value.NewList(items...)
	}
	l := &loop{statement: s, frame: f, source: list, depth: depth}
	for ; ; l.index++ {
		item, ok, err := l.item(l.index)
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		f.enter(s.scope)
		if s.loopIndex != unused {
			f.set(s.loopIndex, l)
		}
		if err := s.item.assign(f, item); err != nil {
			return err
		}
		switch err := s.body.run(f, out); {
		case err == nil, errors.Is(err, errContinue):
		case errors.Is(err, errBreak):
			return nil
		default:
			return err
		}
	}
	if l.index == 0 {
		return s.otherwise.run(f, out)
	}
	return nil
}

// loop is the value of `loop`. As in Python, the body sees what it appends to the source, and the
// filter sees what the body has done so far.
type loop struct {
	statement *forStatement
	frame     *frame
	source    *value.List
	index     int
	depth     int

	tested int   // how many elements of source the filter has seen
	passed []any // those that it let through
	seen   any   // the last arguments of changed()
}

// item returns the item of an iteration, if there is one.
func (l *loop) item(i int) (any, bool, error) {
	if err := l.frame.Spend(1); err != nil {
		return nil, false, err
	}
	items, err := l.itemsThrough(i)
	if err != nil || i < 0 || i >= len(items) {
		return nil, false, err
	}
	item, err := l.frame.Carry(items[i])
	return item, true, err
}

func (l *loop) itemsThrough(i int) ([]any, error) {
	s, f := l.statement, l.frame
	if s.filter == nil {
		return l.source.Items, nil
	}
	for len(l.passed) <= i && l.tested < len(l.source.Items) {
		l.tested++
		item, err := f.Carry(l.source.Items[l.tested-1])
		if err == nil {
			err = s.filterItem.assign(f, item)
		}
		if err == nil {
			err = f.Spend(1)
		}
		if err != nil {
			return nil, err
		}
		passes, err := evalTruth(s.filter, f)
		if err != nil {
			return nil, err
		}
		if passes {
			l.passed = append(l.passed, item)
		}
	}
	return l.passed, nil
}

func (l *loop) length() (int, error) {
	// The filter may reach this loop through a namespace, and ask for its length again.
	defer l.frame.ascend(1)
	if err := l.frame.descend(1); err != nil {
		return 0, err
	}
	items, err := l.itemsThrough(math.MaxInt)
	return len(items), err
}

func (l *loop) TypeName() string { return "LoopContext" }
func (l *loop) Repr() string     { return fmt.Sprintf("<LoopContext %d>", l.index+1) }

func (l *loop) attribute(_ *Session, name string) (any, bool, error) {
	switch name {
	case "index":
		return l.index + 1, true, nil
	case "index0":
		return l.index, true, nil
	case "first":
		return l.index == 0, true, nil
	case "depth":
		return l.depth + 1, true, nil
	case "depth0":
		return l.depth, true, nil
	case "previtem":
		return l.item(l.index - 1)
	}
	return l.attributeAhead(name)
}

// attributeAhead returns the attributes that depend on items still to come.
func (l *loop) attributeAhead(name string) (any, bool, error) {
	defer l.frame.ascend(1)
	if err := l.frame.descend(1); err != nil {
		return nil, true, err
	}
	switch name {
	case "nextitem":
		return l.item(l.index + 1)
	case "last":
		items, err := l.itemsThrough(l.index + 1)
		return len(items) <= l.index+1, true, err
	case "length":
		length, err := l.length()
		return length, true, err
	case "revindex":
		length, err := l.length()
		return length - l.index, true, err
	case "revindex0":
		length, err := l.length()
		return length - l.index - 1, true, err
	}
	return nil, false, nil
}

// call runs a recursive loop again, with locals of its own.
func (l *loop) call(s *Session, args arguments) (any, error) {
	if !l.statement.recursive {
		return nil, TypeErrorf("only a loop that is marked recursive can be called")
	}
	if len(args.values) != 1 {
		return nil, TypeErrorf("loop takes one argument, the items to go through")
	}
	weight := l.frame.unit.source.weight
	defer s.ascend(weight)
	if err := s.descend(weight); err != nil {
		return nil, err
	}
	inner := *l.frame
	inner.slots = slices.Clone(inner.slots)
	source, _ := textOf(args.values[0])
	return s.collect(func(out *output) error { return l.statement.iterate(&inner, out, source, l.depth+1) })
}

func loopMethods() methods {
	return methods{
		"cycle": {Rest: true, Mode: Lazy, Run: on(func(c *Call, l *loop) (any, error) {
			if len(c.Rest) == 0 {
				return nil, errors.New("needs something to cycle through")
			}
			return c.Rest[l.index%len(c.Rest)], nil
		})},
		"changed": {Rest: true, Mode: Lazy, Run: on(func(c *Call, l *loop) (any, error) {
			current := value.Tuple(slices.Clone(c.Rest))
			same, err := c.Equal(l.seen, current)
			l.seen = current
			return !same, err
		})},
	}
}
