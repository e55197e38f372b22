package filters

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type runner = func(c *jinja.Call, in any) (any, error)

// The constructors below take a signature such as "old new ?count * **": the names of the parameters
// after the input, with ? before an optional one, * for more arguments and ** for more keywords.
// Each declares a pure function, so a call that uses random numbers, the clock or a file must mark itself volatile.

// strict declares a function that sees only finished values.
func strict(signature string, run runner) *jinja.Function {
	return declare(jinja.Strict, signature, run)
}

func declare(mode jinja.Mode, signature string, run runner) *jinja.Function {
	f := &jinja.Function{Mode: mode, Run: run, Pure: true}
	for name := range strings.FieldsSeq(signature) {
		switch {
		case name == "*":
			f.Rest = true
		case name == "**":
			f.Keywords = true
		case name[0] == '?':
			f.Params = append(f.Params, name[1:])
		default:
			f.Params = append(f.Params, name)
			f.Required++
		}
	}
	return f
}

// lazy declares a function that renders only the elements that it reads.
func lazy(signature string, run runner) *jinja.Function { return declare(jinja.Lazy, signature, run) }

// raw declares a lazy function that also takes undefined values.
func raw(signature string, run runner) *jinja.Function { return declare(jinja.Raw, signature, run) }

// onStr makes a runner of a function of text, which gets any other input as Python prints it.
func onStr[T any](run func(c *jinja.Call, text string) (T, error)) runner {
	return func(c *jinja.Call, in any) (any, error) {
		return run(c, value.Str(in))
	}
}

// onText makes a runner of a function that takes nothing but text.
func onText[T any](run func(c *jinja.Call, text string) (T, error)) runner {
	return func(c *jinja.Call, in any) (any, error) {
		text, ok := in.(string)
		if !ok {
			return nil, wrongType("text", in)
		}
		return run(c, text)
	}
}

// onItems makes a runner of a function of the elements of an iterable, which it must not change.
func onItems[T any](run func(c *jinja.Call, items []any) (T, error)) runner {
	return func(c *jinja.Call, in any) (any, error) {
		items, err := definedItems(c, in)
		if err != nil {
			return nil, err
		}
		return run(c, items)
	}
}

// pure adapts a function that has no parameters and cannot fail.
func pure[In, Out any](convert func(In) Out) func(*jinja.Call, In) (Out, error) {
	return func(_ *jinja.Call, in In) (Out, error) { return convert(in), nil }
}

func wrongType(want string, got any) error {
	return jinja.TypeErrorf("want %s, not %s", want, value.TypeName(got))
}

// defined turns an undefined value into an error.
func defined(v any, err error) (any, error) {
	if undefined, ok := v.(*jinja.Undefined); ok {
		return nil, undefined
	}
	return v, err
}

// definedItems iterates as Python does, and fails on an undefined element. The result is read-only.
func definedItems(c *jinja.Call, iterable any) ([]any, error) {
	items, err := c.Items(iterable)
	return items, cmp.Or(firstUndefined(items), err)
}

func firstUndefined(items []any) error {
	for _, item := range items {
		if undefined, ok := item.(*jinja.Undefined); ok {
			return undefined
		}
	}
	return nil
}

// listOrError wraps the result of a function that returns a new slice.
func listOrError(items []any, err error) (any, error) {
	return value.NewList(items...), err
}

// onlyIf gives none unless the condition holds.
func onlyIf(condition bool, v any) any {
	if !condition {
		return nil
	}
	return v
}

// optionalInt reads a parameter for which none means the same as leaving it out.
func optionalInt(c *jinja.Call, i, fallback int) (int, error) {
	if c.Arg(i, nil) == nil {
		return fallback, nil
	}
	return c.Int(i, fallback)
}

// optionalText is optionalInt for text.
func optionalText(c *jinja.Call, i int, fallback string) (string, error) {
	if c.Arg(i, nil) == nil {
		return fallback, nil
	}
	return c.Text(i, fallback)
}

// onlyKeywords refuses any other name, for a function whose parameters cannot be given by position.
func onlyKeywords(c *jinja.Call, allowed ...string) error {
	for name := range c.Keywords.All() {
		if !slices.Contains(allowed, name) {
			return jinja.TypeErrorf("there is no parameter %q, only %s", name, strings.Join(allowed, " and "))
		}
	}
	return nil
}

// repeat is Python's text * count, within the limit on text.
func repeat(text string, count int) (string, error) {
	count = min(max(count, 0), jinja.MaxText+1)
	if err := jinja.CheckText(len(text) * count); err != nil {
		return "", err
	}
	return strings.Repeat(text, count), nil
}

// rawText returns the bytes of a bytes value, and anything else as Python prints it.
func rawText(v any) string {
	if data, ok := v.(value.Bytes); ok {
		return string(data)
	}
	return value.Str(v)
}
