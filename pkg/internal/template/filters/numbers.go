package filters

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func numberFilters() table {
	return table{
		"int":   lazy("?default ?base", toInt),
		"float": lazy("?default", toFloat),
		"abs":   strict("", absolute),
		"round": strict("?precision ?method", round),
		"log":   strict("?base", logarithm),
		"pow":   strict("y", power),
		"root":  strict("?base", root),
	}
}

// pyFloat is Python's float(v).
func pyFloat(v any) (float64, bool) {
	switch v.(type) {
	case string, value.Bytes:
		return pymath.ParseFloat(rawText(v))
	}
	return jinja.AsFloat(v)
}

func toInt(c *jinja.Call, in any) (any, error) {
	base, ok := jinja.AsInt(c.Arg(1, 10))
	if !ok {
		base = -1
	}
	if n, ok := pymath.IntOf(in, base); ok {
		return n, nil
	}
	if f, ok := in.(float64); ok && math.IsInf(f, 0) {
		return nil, errors.New("infinity is not a whole number")
	}
	if f, ok := pyFloat(in); ok {
		if n, ok := pymath.IntOf(f, 10); ok {
			return n, nil
		}
	}
	return c.Arg(0, 0), jinja.RefuseForeign(in)
}

func toFloat(c *jinja.Call, in any) (any, error) {
	if f, ok := pyFloat(in); ok {
		return f, nil
	}
	return c.Arg(0, 0.0), jinja.RefuseForeign(in)
}

func absolute(_ *jinja.Call, in any) (any, error) {
	switch in := in.(type) {
	case float64:
		return math.Abs(in), nil
	case jinja.TimeDelta:
		return jinja.TimeDelta{Micros: max(in.Micros, -in.Micros)}, nil
	}
	n, ok := jinja.AsBig(in)
	if !ok {
		return nil, wrongType("a number", in)
	}
	return value.Int(new(big.Int).Abs(n)), nil
}

func round(c *jinja.Call, in any) (any, error) {
	switch c.Arg(1, "common") {
	case "common":
		digits, err := optionalInt(c, 0, 0)
		if err != nil {
			return nil, err
		}
		return roundHalfEven(in, digits, c.Arg(0, 0) == nil)
	case "ceil":
		return roundWith(c, in, math.Ceil)
	case "floor":
		return roundWith(c, in, math.Floor)
	}
	return nil, errors.New("the method must be common, ceil or floor")
}

// roundHalfEven is Python's round, which works on a float's exact value.
func roundHalfEven(number any, digits int, toWhole bool) (any, error) {
	const pastAnyNumber = 5000
	digits = min(max(digits, -pastAnyNumber), pastAnyNumber)
	if n, ok := jinja.AsBig(number); ok {
		return value.Int(roundToTens(new(big.Rat).SetInt(n), max(-digits, 0))), nil
	}
	f, ok := number.(float64)
	switch {
	case !ok:
		return nil, wrongType("a number", number)
	case toWhole:
		return pymath.Int(math.RoundToEven(f))
	case !pymath.IsFinite(f):
		return f, nil
	case digits < 0:
		rounded, _ := roundToTens(new(big.Rat).SetFloat64(f), -digits).Float64()
		return math.Copysign(rounded, f), nil
	}
	return strconv.ParseFloat(strconv.FormatFloat(f, 'f', digits, 64), 64)
}

// roundToTens returns the nearest multiple of 10 to the given power; of two, the even one.
func roundToTens(x *big.Rat, power int) *big.Int {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil)
	divisor := new(big.Int).Mul(x.Denom(), unit)
	units, rest := new(big.Int).DivMod(x.Num(), divisor, new(big.Int))
	if side := rest.Lsh(rest, 1).Cmp(divisor); side > 0 || side == 0 && units.Bit(0) == 1 {
		units.Add(units, big.NewInt(1))
	}
	return units.Mul(units, unit)
}

func roundWith(c *jinja.Call, number any, toWhole func(float64) float64) (any, error) {
	if _, ok := jinja.AsFloat(number); !ok {
		return nil, wrongType("a number", number)
	}
	scale, err := c.Operate("**", 10, c.Arg(0, 0))
	if err != nil {
		return nil, err
	}
	scaled, err := c.Operate("*", number, scale)
	if f, ok := scaled.(float64); ok {
		scaled, err = pymath.Int(toWhole(f))
	}
	if err != nil {
		return nil, err
	}
	return c.Operate("/", scaled, scale)
}

func realNumber(v any) (float64, error) {
	if x, ok := jinja.AsFloat(v); ok {
		return x, nil
	}
	return 0, jinja.TypeErrorf("it %s, not on %s", phrase.OnlyNumbers, value.TypeName(v))
}

func logarithm(c *jinja.Call, in any) (any, error) {
	x, err1 := realNumber(in)
	base, err2 := realNumber(c.Arg(0, math.E))
	switch err := cmp.Or(err1, err2); {
	case err != nil:
		return nil, err
	case x <= 0 || base <= 0 || base == 1:
		return nil, errors.New("the number and the base must be above 0, and the base not 1")
	case base == 10:
		return pymath.Log10(x), nil
	}
	return pymath.Log(x) / pymath.Log(base), nil
}

func power(c *jinja.Call, in any) (any, error) {
	x, err1 := realNumber(in)
	y, err2 := realNumber(c.Arg(0, nil))
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	return realPower(x, y)
}

func root(c *jinja.Call, in any) (any, error) {
	degree, ok := pyFloat(c.Arg(0, 2))
	x, err := realNumber(in)
	switch {
	case err != nil:
		return nil, err
	case !ok || degree == 0:
		return nil, errors.New("the base must be a number other than 0")
	}
	return realPower(x, 1/degree)
}

func realPower(x, y float64) (any, error) {
	result := pymath.Pow(x, y)
	if pymath.IsFinite(x) && pymath.IsFinite(y) && !pymath.IsFinite(result) {
		return nil, errors.New("the result is too large, or not a real number")
	}
	return result, nil
}
