package filters

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func comparisonTests() table {
	eq, ne := lazy("b", equalityTest(true)), lazy("b", equalityTest(false))
	lt, le, gt, ge := orderTest(-1, -1), orderTest(-1, 0), orderTest(+1, +1), orderTest(0, +1)
	subset := strict("b", func(c *jinja.Call, in any) (any, error) { return isSubset(c, in, c.Arg(0, nil)) })
	superset := strict("b", func(c *jinja.Call, in any) (any, error) { return isSubset(c, c.Arg(0, nil), in) })
	sameAs := lazy("other", isSameObject)
	sameAs.SeesIdentity = true
	return table{
		"==": eq, "eq": eq, "equalto": eq,
		"!=": ne, "ne": ne,
		"<": lt, "lt": lt, "lessthan": lt,
		"<=": le, "le": le,
		">": gt, "gt": gt, "greaterthan": gt,
		">=": ge, "ge": ge,
		"subset": subset, "issubset": subset,
		"superset": superset, "issuperset": superset,
		"sameas":      sameAs,
		"in":          lazy("seq", func(c *jinja.Call, in any) (any, error) { return c.Contains(c.Arg(0, nil), in) }),
		"contains":    lazy("value", func(c *jinja.Call, in any) (any, error) { return c.Contains(in, c.Arg(0, nil)) }),
		"even":        strict("", remainderTest(0)),
		"odd":         strict("", remainderTest(1)),
		"divisibleby": strict("num", remainderTest(0)),
		"any":         lazy("", quantifierTest(true)),
		"all":         lazy("", quantifierTest(false)),
		"truthy":      lazy("?convert_bool", truthTest(true)),
		"falsy":       lazy("?convert_bool", truthTest(false)),
	}
}

func equalityTest(wanted bool) runner {
	return func(c *jinja.Call, in any) (any, error) {
		equal, err := c.Equal(in, c.Arg(0, nil))
		return equal == wanted, err
	}
}

// orderTest passes when the sign of the comparison lies between two bounds.
func orderTest(lowest, highest int) *jinja.Function {
	return strict("b", func(c *jinja.Call, in any) (any, error) {
		other := c.Arg(0, nil)
		sign, err := jinja.Compare(in, other)
		return lowest <= sign && sign <= highest && !isNaN(in) && !isNaN(other), err
	})
}

func isSubset(c *jinja.Call, part, whole any) (bool, error) {
	some, err1 := c.Items(part)
	all, err2 := c.Items(whole)
	if slices.ContainsFunc(some, isUnhashable) || slices.ContainsFunc(all, isUnhashable) {
		return false, jinja.TypeErrorf("a set cannot hold lists or dicts")
	}
	return len(difference(some, all)) == 0, cmp.Or(err1, err2)
}

// isSameObject takes equal scalars of one type as the same object, which Python's nearly always are.
func isSameObject(c *jinja.Call, in any) (any, error) {
	other := c.Arg(0, nil)
	switch in.(type) {
	case *value.List, *value.Dict:
		return in == other, nil
	}
	return value.TypeName(in) == value.TypeName(other) && value.Equal(in, other), nil
}

func remainderTest(wanted int) runner {
	return func(c *jinja.Call, in any) (any, error) {
		remainder, err := c.Operate("%", in, c.Arg(0, 2))
		return value.Equal(wanted, remainder), err
	}
}

// quantifierTest answers with the decisive truth value as soon as an element has it.
func quantifierTest(decisive bool) runner {
	return func(c *jinja.Call, in any) (any, error) {
		items, err := c.Items(in)
		for _, item := range items {
			if truth, err := jinja.Truth(item); err != nil || truth == decisive {
				return decisive, err
			}
		}
		return !decisive, err
	}
}

func truthTest(wanted bool) runner {
	return func(c *jinja.Call, in any) (any, error) {
		if text, ok := in.(string); ok && c.Bool(0, false) {
			if meant, ok := boolean.Parse(strings.TrimFunc(text, pytext.IsSpace)); ok {
				in = meant
			}
		}
		truth, err := jinja.Truth(in)
		return truth == wanted, err
	}
}
