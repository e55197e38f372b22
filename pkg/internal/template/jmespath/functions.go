package jmespath

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func typeOf(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int, *big.Int, float64:
		return "number"
	case string:
		return "string"
	case *value.List:
		return "array"
	case *value.Dict:
		return "object"
	case expression:
		return "expression"
	}
	return value.TypeName(v)
}

type function struct {
	// Each parameter lists its types, with "numbers" and "strings" for arrays. A final ... repeats it.
	signature string
	run       func(s *search, args []any) any
}

var functions = map[string]function{
	"abs":         {"number", absolute},
	"avg":         {"numbers", average},
	"ceil":        {"number", rounded(math.Ceil)},
	"floor":       {"number", rounded(math.Floor)},
	"sum":         {"numbers", sum},
	"contains":    {"array|string any", contains},
	"starts_with": {"string string", func(_ *search, a []any) any { return strings.HasPrefix(a[0].(string), a[1].(string)) }},
	"ends_with":   {"string string", func(_ *search, a []any) any { return strings.HasSuffix(a[0].(string), a[1].(string)) }},
	"join":        {"string strings", func(s *search, a []any) any { return s.orFail(jinja.JoinText(pyvalue.Strs(a[1]), a[0].(string))) }},
	"length":      {"string|array|object", func(_ *search, a []any) any { size, _ := jinja.Len(a[0]); return size }},
	"keys":        {"object", func(_ *search, a []any) any { return value.NewList(pyvalue.Keys(a[0].(*value.Dict))...) }},
	"values":      {"object", func(_ *search, a []any) any { return value.NewList(pyvalue.Values(a[0].(*value.Dict))...) }},
	"merge":       {"object...", merge},
	"map":         {"expression array", func(s *search, a []any) any { return value.NewList(mapped(s, a[1], a[0])...) }},
	"reverse":     {"string|array", reverse},
	"sort":        {"numbers|strings", sorted},
	"sort_by":     {"array expression", sorted},
	"min":         {"numbers|strings", extreme(-1)},
	"min_by":      {"array expression", extreme(-1)},
	"max":         {"numbers|strings", extreme(+1)},
	"max_by":      {"array expression", extreme(+1)},
	"not_null":    {"any...", func(_ *search, a []any) any { return cmp.Or(a...) }},
	"to_array":    {"any", toArray},
	"to_number":   {"any", toNumber},
	"to_string":   {"any", toString},
	"type":        {"any", func(_ *search, a []any) any { return typeOf(a[0]) }},
}

func call(name string, arguments []expression) expression {
	f, known := functions[name]
	signature, repeats := strings.CutSuffix(f.signature, "...")
	parameters := strings.Fields(signature)
	return func(s *search, v any) any {
		args := evaluateAll(s, arguments, v)
		switch {
		case !known:
			return s.fail(fmt.Errorf("there is no function %q", name))
		case len(args) < len(parameters) || len(args) > len(parameters) && !repeats:
			return s.fail(fmt.Errorf("%s takes %d arguments, not %d", name, len(parameters), len(args)))
		}
		for i, arg := range args {
			if items, ok := listItems(arg); ok {
				args[i] = value.NewList(each.Map(items, s.read)...)
			}
			if wanted := parameters[min(i, len(parameters)-1)]; !hasType(args[i], wanted) {
				return s.fail(fmt.Errorf("%s wants %s, not %s", name, strings.ReplaceAll(wanted, "|", " or "), typeOf(arg)))
			}
		}
		return f.run(s, args)
	}
}

func hasType(v any, types string) bool {
	items, isArray := listItems(v)
	for wanted := range strings.SplitSeq(types, "|") {
		isOther := func(item any) bool { return typeOf(item)+"s" != wanted }
		if wanted == typeOf(v) || wanted == "any" && typeOf(v) != "expression" ||
			isArray && strings.HasSuffix(wanted, "s") && !slices.ContainsFunc(items, isOther) {
			return true
		}
	}
	return false
}

func absolute(_ *search, args []any) any {
	if f, ok := args[0].(float64); ok {
		return math.Abs(f)
	}
	whole, _ := jinja.AsBig(args[0])
	return value.Int(new(big.Int).Abs(whole))
}

func rounded(round func(float64) float64) func(*search, []any) any {
	return func(s *search, args []any) any {
		if f, ok := args[0].(float64); ok {
			return s.orFail(pymath.Int(round(f)))
		}
		return args[0]
	}
}

// sum rounds only once, which Python's compensated sum comes to as well.
func sum(s *search, args []any) any {
	total, isFloat := new(big.Rat), false
	for _, item := range pyvalue.AsList(args[0]) {
		exact := new(big.Rat)
		if whole, ok := jinja.AsBig(item); ok {
			exact.SetInt(whole)
		} else if isFloat = true; exact.SetFloat64(item.(float64)) == nil {
			return s.fail(errors.New("a number is not finite"))
		}
		total.Add(total, exact)
	}
	if !isFloat {
		return value.Int(total.Num())
	}
	f, _ := total.Float64()
	return f
}

func average(s *search, args []any) any {
	total, _ := jinja.AsFloat(sum(s, args))
	if count := len(pyvalue.AsList(args[0])); count > 0 {
		return total / float64(count)
	}
	return nil
}

func contains(s *search, args []any) any {
	text, isText := args[0].(string)
	if !isText {
		return slices.ContainsFunc(pyvalue.AsList(args[0]), func(item any) bool { return value.Equal(s.force(item), s.force(args[1])) })
	}
	part, ok := args[1].(string)
	if !ok {
		return s.fail(errors.New("a string contains only strings"))
	}
	return strings.Contains(text, part)
}

func merge(_ *search, args []any) any {
	merged := value.NewDict(0)
	for _, dict := range args {
		merged.Update(dict.(*value.Dict))
	}
	return merged
}

func mapped(s *search, array, apply any) []any {
	return each.Map(pyvalue.AsList(array), func(item any) any { return apply.(expression)(s, item) })
}

func reverse(_ *search, args []any) any {
	if text, ok := args[0].(string); ok {
		chars := []rune(text)
		slices.Reverse(chars)
		return string(chars)
	}
	items := slices.Clone(pyvalue.AsList(args[0]))
	slices.Reverse(items)
	return value.NewList(items...)
}

// keysOf returns the items of an array, or what a second argument makes of them. Such keys have an order.
func keysOf(s *search, args []any) []any {
	keys := pyvalue.AsList(args[0])
	if len(args) > 1 {
		keys = mapped(s, args[0], args[1])
	}
	if !hasType(value.NewList(keys...), "numbers|strings") {
		s.fail(errors.New("the keys to compare must be all numbers or all strings"))
		return nil
	}
	return keys
}

func sorted(s *search, args []any) any {
	items, _ := jinja.SortedBy(pyvalue.AsList(args[0]), keysOf(s, args), false)
	return items
}

func extreme(side int) func(*search, []any) any {
	return func(s *search, args []any) any {
		item, _ := jinja.ExtremeBy(pyvalue.AsList(args[0]), keysOf(s, args), side)
		return item
	}
}

func toArray(_ *search, args []any) any {
	if typeOf(args[0]) == "array" {
		return args[0]
	}
	return value.NewList(args[0])
}

func toNumber(_ *search, args []any) any {
	if typeOf(args[0]) == "number" {
		return args[0]
	}
	text, _ := args[0].(string)
	if n, ok := pymath.ParseInt(text, 10); ok {
		return n
	}
	if f, ok := pymath.ParseFloat(text); ok {
		return f
	}
	return nil
}

func toString(s *search, args []any) any {
	if typeOf(args[0]) == "string" {
		return args[0]
	}
	text, err := value.JSONStyle{ASCII: true}.Append(nil, s.force(args[0]))
	return s.orFail(string(text), cmp.Or(err, jinja.CheckText(len(text))))
}
