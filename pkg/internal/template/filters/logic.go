package filters

import (
	"errors"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func logicFilters() table {
	fallback := keepingSeals(raw("?default_value ?boolean", defaultTo))
	return table{
		"default":    fallback,
		"d":          fallback,
		"mandatory":  keepingSeals(raw("?msg", mandatory)),
		"ternary":    keepingSeals(raw("true_val false_val ?none_val", ternary)),
		"bool":       lazy("", toBool),
		"type_debug": raw("", typeDebug),
	}
}

func defaultTo(c *jinja.Call, in any) (any, error) {
	if jinja.IsMissing(in) {
		return c.Arg(0, ""), nil
	}
	if !c.Has(1) {
		return in, nil
	}
	if alsoIfFalse, err := jinja.Truth(c.Arg(1, false)); err != nil || !alsoIfFalse {
		return in, err
	}
	if truth, err := jinja.Truth(in); err != nil || truth {
		return in, err
	}
	return c.Arg(0, ""), nil
}

func mandatory(c *jinja.Call, in any) (any, error) {
	if !jinja.IsMissing(in) {
		return in, nil
	}
	// The error is no longer an undefined value, so that no later default hides it.
	if c.Arg(0, nil) == nil {
		return nil, errors.New(in.(error).Error())
	}
	message, err := c.Str(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	return nil, errors.New(c.Maskable(message))
}

func ternary(c *jinja.Call, in any) (any, error) {
	if ifNone := c.Arg(2, nil); in == nil && ifNone != nil {
		return ifNone, nil
	}
	truth, err := jinja.Truth(in)
	if truth {
		return c.Arg(0, nil), nil
	}
	return c.Arg(1, nil), err
}

func toBool(_ *jinja.Call, in any) (any, error) {
	if text, ok := in.(string); ok {
		return slices.Contains([]string{"yes", "on", "true", "1"}, strings.ToLower(text)), nil
	}
	return value.Equal(true, in), nil
}

func typeDebug(c *jinja.Call, in any) (any, error) {
	if c.IsEscaped(in) {
		return "Markup", nil
	}
	if undefined, ok := in.(*jinja.Undefined); ok && !undefined.Missing() {
		return nil, undefined
	}
	return value.TypeName(in), nil
}
