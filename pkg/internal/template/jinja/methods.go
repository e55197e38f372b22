package jinja

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// methods are the Python methods of one type. A method's input is its receiver.
type methods map[string]*Function

type methodTables struct {
	text, bytes, list, tuple, dict, mapping methods
	integer, float, date, dateTime, delta   methods
	loop, cycler                            methods
}

func newMethodTables() methodTables {
	return methodTables{
		text: pure(textMethods()), bytes: pure(bytesMethods()), list: pure(listMethods()), tuple: pure(sequenceMethods()),
		dict: pure(dictMethods()), mapping: pure(mappingMethods()), integer: pure(integerMethods()), float: pure(floatMethods()),
		date: pure(dateMethods()), dateTime: pure(dateTimeMethods()), delta: pure(timeDeltaMethods()),
		loop: pure(loopMethods()), cycler: pure(cyclerMethods()),
	}
}

// pure declares every function of a table to be pure.
func pure(table map[string]*Function) map[string]*Function {
	for _, f := range table {
		f.Pure = true
	}
	return table
}

func (t *methodTables) find(receiver any, name string) *Function {
	switch receiver.(type) {
	case *value.Dict:
		return t.dict[name]
	case *Vars:
		return t.mapping[name]
	case string:
		return t.text[name]
	case *value.List:
		return t.list[name]
	case value.Tuple, Range:
		return t.tuple[name]
	case *loop:
		return t.loop[name]
	case value.Bytes:
		return t.bytes[name]
	case int, bool, *big.Int:
		return t.integer[name]
	case float64:
		return t.float[name]
	case value.Date:
		return t.date[name]
	case value.DateTime:
		return t.dateTime[name]
	case TimeDelta:
		return t.delta[name]
	case *cycler:
		return t.cycler[name]
	}
	return nil
}

// on adapts a method to the type of receiver that its table is for.
func on[T any](method func(c *Call, receiver T) (any, error)) func(*Call, any) (any, error) {
	return func(c *Call, in any) (any, error) {
		receiver, _ := in.(T)
		return method(c, receiver)
	}
}

// simple is a method that takes no arguments and cannot fail.
func simple[T, R any](method func(T) R) *Function {
	return &Function{Run: on(func(_ *Call, receiver T) (any, error) { return method(receiver), nil })}
}

// Method calls a Python method.
func Method(c *Call, receiver any, name string, args ...any) (any, error) {
	method := c.engine.methods.find(receiver, name)
	if method == nil {
		return nil, fmt.Errorf("%s has no method %s", value.TypeName(receiver), name)
	}
	return c.Apply(method, receiver, args, nil)
}

type boundMethod struct {
	receiver any
	name     string
	function *Function
}

func (m *boundMethod) TypeName() string { return "builtin_function_or_method" }

func (m *boundMethod) Repr() string {
	return fmt.Sprintf("<built-in method %s of %s object>", m.name, value.TypeName(m.receiver))
}

func (m *boundMethod) call(s *Session, args arguments) (any, error) {
	// Only a template that names such a method works on copies; any other would change shared values.
	if isMutator(m.name) && !s.task.program.mutates {
		return nil, fmt.Errorf("the method %s must be called by its name, as in x.%[1]s(...)", m.name)
	}
	if s.IsEscaped(m.receiver) {
		result, err := s.callEscaped(m, args)
		return result, blame(err, "method", m.name)
	}
	result, err := s.invoke(m.function, m.receiver, args)
	return result, blame(err, "method", m.name)
}

func isMutator(name string) bool {
	switch name {
	case "append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "update", "setdefault", "popitem":
		return true
	}
	return false
}

// dataAttribute returns the Python attributes of plain values that are not methods.
func dataAttribute(v any, name string) (any, bool) {
	switch v := v.(type) {
	case value.Date:
		return timeAttribute(v.Time, name, false)
	case value.DateTime:
		if name == "tzinfo" {
			return zoneOf(v), true
		}
		return timeAttribute(v.Time, name, true)
	case value.Tuple:
		// The pairs that groupby gives have names for their parts.
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && len(v) == 2 {
			return v[i], true
		}
	case float64:
		found, ok := map[string]any{"real": v, "imag": 0.0}[name]
		return found, ok
	case int, *big.Int:
		found, ok := map[string]any{"real": v, "imag": 0, "numerator": v, "denominator": 1}[name]
		return found, ok
	}
	return nil, false
}
