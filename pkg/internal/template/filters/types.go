package filters

import (
	"math"
	"math/big"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func typeTests() table {
	return table{
		"defined":   raw("", definedTest(true)),
		"undefined": raw("", definedTest(false)),
		"none":      predicate(func(v any) bool { return v == nil }),
		"true":      predicate(func(v any) bool { return v == true }),
		"false":     predicate(func(v any) bool { return v == false }),
		"boolean":   predicate(is[bool]),
		"integer":   predicate(func(v any) bool { return is[int](v) || is[*big.Int](v) }),
		"float":     predicate(is[float64]),
		"number":    predicate(func(v any) bool { return is[int](v) || is[*big.Int](v) || is[float64](v) || is[bool](v) }),
		"string":    predicate(is[string]),
		"mapping":   predicate(jinja.IsMapping),
		"sequence":  predicate(isSequence),
		"iterable":  predicate(isSequence),
		"callable":  predicate(jinja.IsCallable),
		"escaped":   lazy("", func(c *jinja.Call, in any) (any, error) { return c.IsEscaped(in), nil }),
		"nan":       predicate(isNaN),
		"isnan":     predicate(isNaN),
		"lower":     strict("", onStr(method("islower"))),
		"upper":     strict("", onStr(method("isupper"))),
		"filter":    strict("", knownTest(jinja.FilterPlugin)),
		"test":      strict("", knownTest(jinja.TestPlugin)),
	}
}

func predicate(holds func(any) bool) *jinja.Function {
	return lazy("", func(_ *jinja.Call, in any) (any, error) { return holds(in), nil })
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func isNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

func isSequence(v any) bool {
	return is[string](v) || is[value.Bytes](v) || is[*value.List](v) || is[value.Tuple](v) || is[jinja.Range](v) || jinja.IsMapping(v)
}

func definedTest(wanted bool) runner {
	return func(_ *jinja.Call, in any) (any, error) {
		undefined, ok := in.(*jinja.Undefined)
		if ok && !undefined.Missing() {
			return nil, undefined
		}
		return ok != wanted, nil
	}
}

func knownTest(kind jinja.PluginKind) runner {
	return onStr(func(c *jinja.Call, name string) (bool, error) {
		_, err := c.Engine().Find(kind, name)
		return err == nil, nil
	})
}
