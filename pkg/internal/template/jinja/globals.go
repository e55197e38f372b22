package jinja

import (
	"errors"
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func newGlobals() map[string]any {
	globals := map[string]any{
		"omit":   Omit,
		"now":    &builtin{"now", &Function{Params: []string{"utc", "fmt"}, Run: now}},
		"lookup": &lookupFunction{name: "lookup"},
		"query":  &lookupFunction{name: "query", wantList: true},
		"q":      &lookupFunction{name: "q", wantList: true},
	}
	for name, function := range pure(map[string]*Function{
		"range":     {Rest: true, Run: newRange},
		"dict":      {Rest: true, Keywords: true, Mode: Lazy, Seals: KeepsSeals, Run: func(c *Call, _ any) (any, error) { return dictOfArguments(c) }},
		"namespace": {Rest: true, Keywords: true, Mode: Lazy, Seals: KeepsSeals, Run: newNamespace},
		"cycler":    {Rest: true, Mode: Lazy, Run: newCycler},
		"joiner":    {Params: []string{"sep"}, Run: func(c *Call, _ any) (any, error) { return &joiner{separator: c.Arg(0, ", ")}, nil }},
		"undef":     {Params: []string{"hint"}, Mode: Raw, Run: undef},
		"lipsum":    {Rest: true, Keywords: true, Run: func(*Call, any) (any, error) { return nil, errors.New("is not supported") }},
	}) {
		globals[name] = &builtin{name, function}
	}
	return globals
}

func newRange(c *Call, _ any) (any, error) {
	if len(c.Rest) == 0 || len(c.Rest) > 3 {
		return nil, TypeErrorf("takes one, two or three arguments")
	}
	bounds := [3]int{0, 0, 1}
	given := bounds[:]
	if len(c.Rest) == 1 {
		given = bounds[1:]
	}
	for i, bound := range c.Rest {
		var ok bool
		if given[i], ok = AsInt(bound); !ok {
			return nil, TypeErrorf("takes integers of up to 64 bits, not %s", value.TypeName(bound))
		}
	}
	if bounds[2] == 0 {
		return nil, errors.New("the step cannot be zero")
	}
	return Range{bounds[0], bounds[1], bounds[2]}, nil
}

// dictOfArguments is Python's dict(...): from a mapping or from pairs, and then from named arguments.
func dictOfArguments(c *Call) (*value.Dict, error) {
	if len(c.Rest) > 1 {
		return nil, TypeErrorf("takes at most one argument without a name")
	}
	dict := value.NewDict(c.Keywords.Len())
	for _, source := range c.Rest {
		if mapping, ok := c.Mapping(source); ok {
			dict.Update(mapping)
		} else if err := c.storePairs(dict, source); err != nil {
			return nil, err
		}
	}
	dict.Update(c.Keywords)
	return dict, c.Spend(dict.Len())
}

func (s *Session) storePairs(dict *value.Dict, source any) error {
	pairs, err := s.Items(source)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		parts, err := s.Elements(pair)
		if err != nil {
			return err
		}
		if len(parts) != 2 {
			return errorf(KindOther, "expected pairs, but found an element of length %d", len(parts))
		}
		key, err := s.dictKey(parts[0])
		if err != nil {
			return err
		}
		dict.Store(key, parts[1])
	}
	return nil
}

func now(c *Call, _ any) (any, error) {
	moment := time.Now()
	if c.Bool(0, false) {
		moment = moment.UTC()
	}
	if !c.Bool(1, false) {
		return Naive(moment), nil
	}
	format, err := c.Text(1, "")
	return strftime(Naive(moment), format), err
}

func undef(c *Call, _ any) (any, error) {
	if hint, ok := c.Arg(0, nil).(string); ok && hint != "" {
		return Undefinedf("%s", c.Maskable(hint)), nil
	}
	return Undefinedf("a variable that is set to undef() was not overridden"), nil
}

type namespace struct{ attributes *value.Dict }

func newNamespace(c *Call, _ any) (any, error) {
	attributes, err := dictOfArguments(c)
	return &namespace{attributes}, err
}

func (n *namespace) TypeName() string { return "Namespace" }
func (n *namespace) Repr() string     { return "<Namespace>" }

func (n *namespace) attribute(s *Session, name string) (any, bool, error) {
	return s.namedItem(n.attributes, name)
}

type cycler struct {
	items    []any
	position int
}

func newCycler(c *Call, _ any) (any, error) {
	if len(c.Rest) == 0 {
		return nil, errors.New("needs something to cycle through")
	}
	return &cycler{items: slices.Clone(c.Rest)}, nil
}

func (c *cycler) TypeName() string { return "Cycler" }
func (c *cycler) Repr() string     { return "<Cycler>" }

func (c *cycler) attribute(_ *Session, name string) (any, bool, error) {
	v, ok := map[string]any{"current": c.items[c.position], "pos": c.position, "items": value.Tuple(c.items)}[name]
	return v, ok, nil
}

func cyclerMethods() methods {
	return methods{
		"next": {Mode: Lazy, Run: on(func(_ *Call, c *cycler) (any, error) {
			current := c.items[c.position]
			c.position = (c.position + 1) % len(c.items)
			return current, nil
		})},
		"reset": {Mode: Lazy, Run: on(func(_ *Call, c *cycler) (any, error) {
			c.position = 0
			return nil, nil
		})},
	}
}

type joiner struct {
	separator any
	used      bool
}

func (j *joiner) TypeName() string { return "Joiner" }
func (j *joiner) Repr() string     { return "<Joiner>" }

func (j *joiner) call(*Session, arguments) (any, error) {
	if j.used {
		return j.separator, nil
	}
	j.used = true
	return "", nil
}
