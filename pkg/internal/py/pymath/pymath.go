// Package pymath reads numbers as Python does, and gives logarithms and powers that are correctly rounded,
// as those of its C library all but always are. Go's own can be off in the last digit, which would show.
package pymath

import (
	"errors"
	"math"
	"math/big"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const precision = 128 // bits

func wide(f float64) *big.Float {
	return new(big.Float).SetPrec(precision).SetFloat64(f)
}

func narrow(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

// IsFinite is math.isfinite.
func IsFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// Int is Python's int(f).
func Int(f float64) (any, error) {
	if !IsFinite(f) {
		return nil, errors.New("the number is not finite")
	}
	whole, _ := big.NewFloat(f).Int(nil)
	return value.Int(whole), nil
}

// isOrdinary reports whether f is positive and finite, which leaves the special cases to package math.
func isOrdinary(f float64) bool {
	return f > 0 && IsFinite(f)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log(x)
	}
	return narrow(log(x))
}

// Log10 returns the decimal logarithm of x.
func Log10(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log10(x)
	}
	return narrow(wide(0).Quo(log(x), log(10)))
}

// Pow returns x to the power y.
func Pow(x, y float64) float64 {
	const mostMultiplications = 64
	rough := math.Pow(x, y)
	if !isOrdinary(math.Abs(rough)) || !isOrdinary(math.Abs(x)) || !isOrdinary(math.Abs(y)) {
		return rough
	}
	if y == math.Trunc(y) && y > 0 && y <= mostMultiplications { // exact, so that a tie rounds to even
		product := wide(1)
		for range int(y) {
			product.Mul(product, wide(x))
		}
		return narrow(product)
	}
	return math.Copysign(narrow(exp(wide(0).Mul(wide(y), log(math.Abs(x))))), rough)
}

// log refines Go's answer by one step of Halley's method, which triples its correct digits.
func log(x float64) *big.Float {
	fraction, exponent := math.Frexp(x)
	guess := wide(math.Log(fraction) + float64(exponent)*math.Ln2)
	back := exp(guess)
	step := wide(0).Quo(wide(0).Sub(wide(x), back), wide(0).Add(wide(x), back))
	return guess.Add(guess, step.Add(step, step))
}

// exp sums the series for a small part of x, and squares its way back.
func exp(x *big.Float) *big.Float {
	const halvings, terms = 14, 24
	small := wide(0).SetMantExp(x, -halvings)
	sum := wide(1)
	for n := terms; n > 0; n-- {
		sum.Add(sum.Quo(sum.Mul(sum, small), wide(float64(n))), wide(1))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}
