package jinja

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func integerMethods() methods {
	of := func(method func(n *big.Int) any) *Function {
		return simple(func(v any) any {
			n, _ := AsBig(v)
			return method(n)
		})
	}
	return methods{
		"bit_length":       of(func(n *big.Int) any { return n.BitLen() }),
		"bit_count":        of(func(n *big.Int) any { return strings.Count(n.Text(2), "1") }),
		"conjugate":        of(value.Int),
		"is_integer":       of(func(*big.Int) any { return true }),
		"as_integer_ratio": of(func(n *big.Int) any { return value.Tuple{value.Int(n), 1} }),
		"to_bytes":         {Params: []string{"length", "byteorder"}, Run: integerToBytes},
	}
}

func integerToBytes(c *Call, in any) (any, error) {
	n, _ := AsBig(in)
	length, errLength := c.Int(0, 1)
	order, errOrder := c.Text(1, "big")
	if err := cmp.Or(errLength, errOrder, c.spendText(length)); err != nil {
		return nil, err
	}
	if n.Sign() < 0 || n.BitLen() > 8*length {
		return nil, errors.New("the number is negative, or does not fit that many bytes")
	}
	data := n.FillBytes(make([]byte, length))
	if order == "little" {
		slices.Reverse(data)
	}
	return value.Bytes(data), nil
}

func floatMethods() methods {
	return methods{
		"conjugate":  simple(func(f float64) float64 { return f }),
		"is_integer": simple(func(f float64) bool { return f == math.Trunc(f) && !math.IsInf(f, 0) }),
		"as_integer_ratio": {Run: on(func(_ *Call, f float64) (any, error) {
			ratio := new(big.Rat).SetFloat64(f)
			if ratio == nil {
				return nil, errNotFinite
			}
			return value.Tuple{value.Int(ratio.Num()), value.Int(ratio.Denom())}, nil
		})},
	}
}

var errNotFinite = errors.New("the number is not finite")
