package jinja

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

var (
	errZeroDivision  = errors.New("division by zero")
	errFloatOverflow = errors.New("number is too large for a float")
)

// Operate applies one of Python's operators + - * / // % and **.
func (s *Session) Operate(op string, a, b any) (any, error) {
	if x, ok := a.(int); ok {
		if y, ok := b.(int); ok {
			if result, ok := operateSmall(op, x, y); ok {
				return result, nil
			}
		}
	}
	a, b, err := s.operands(a, b, 0)
	if err != nil {
		return nil, err
	}
	if isNumber(a) && isNumber(b) {
		s.steps += max(bulk(a), bulk(b), 4)
		result, err := operateNumbers(op, a, b)
		s.steps += bulk(result)
		return result, err
	}
	operate := (*Session).operateSequences
	if s.IsEscaped(a) || s.IsEscaped(b) {
		operate = (*Session).operateEscaped
	}
	result, ok, err := operate(s, op, a, b)
	if !ok {
		result, ok, err = operateTimes(op, a, b)
	}
	if !ok {
		return nil, TypeErrorf("cannot apply %s to %s and %s", op, value.TypeName(a), value.TypeName(b))
	}
	return result, err
}

// operateSmall handles the integers for which nothing can overflow.
func operateSmall(op string, a, b int) (int, bool) {
	if a != int(int32(a)) || b != int(int32(b)) {
		return 0, false
	}
	switch {
	case op == "+":
		return a + b, true
	case op == "-":
		return a - b, true
	case op == "*":
		return a * b, true
	case op == "//" && a >= 0 && b > 0:
		return a / b, true
	case op == "%" && a >= 0 && b > 0:
		return a % b, true
	}
	return 0, false
}

// bulk is what working on a large integer costs, in steps.
func bulk(number any) int {
	if huge, ok := number.(*big.Int); ok {
		return huge.BitLen() / 8
	}
	return 0
}

func operateNumbers(op string, a, b any) (any, error) {
	m, wholeA := AsBig(a)
	n, wholeB := AsBig(b)
	if wholeA && wholeB && (op != "**" || n.Sign() >= 0) {
		return operateIntegers(op, m, n)
	}
	x, _ := AsFloat(a)
	y, _ := AsFloat(b)
	if wholeA && math.IsInf(x, 0) || wholeB && math.IsInf(y, 0) {
		return nil, errFloatOverflow
	}
	return operateFloats(op, x, y)
}

func operateIntegers(op string, a, b *big.Int) (any, error) {
	result := new(big.Int)
	switch op {
	case "+":
		result.Add(a, b)
	case "-":
		result.Sub(a, b)
	case "*":
		result.Mul(a, b)
	case "**":
		if a.BitLen() > 1 {
			exponent, _ := sliceIndex(value.Int(b), 0)
			if err := checkIntBits(product(a.BitLen()-1, exponent)); err != nil {
				return nil, err
			}
		}
		result.Exp(a, b, nil)
	default:
		return divideIntegers(op, a, b)
	}
	return value.Int(result), checkIntBits(result.BitLen())
}

func divideIntegers(op string, a, b *big.Int) (any, error) {
	if b.Sign() == 0 {
		return nil, errZeroDivision
	}
	if op == "/" {
		quotient, _ := new(big.Rat).SetFrac(a, b).Float64()
		if math.IsInf(quotient, 0) {
			return nil, errFloatOverflow
		}
		if a.Sign() == 0 {
			quotient = math.Copysign(0, float64(b.Sign()))
		}
		return quotient, nil
	}
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	if remainder.Sign() == -b.Sign() {
		quotient.Sub(quotient, big.NewInt(1))
		remainder.Add(remainder, b)
	}
	if op == "//" {
		return value.Int(quotient), nil
	}
	return value.Int(remainder), nil
}

func operateFloats(op string, a, b float64) (any, error) {
	switch op {
	case "+":
		return a + b, nil
	case "-":
		return a - b, nil
	case "*":
		return a * b, nil
	case "**":
		return power(a, b)
	}
	if b == 0 {
		return nil, errZeroDivision
	}
	if op == "/" {
		return a / b, nil
	}
	remainder := math.Mod(a, b)
	quotient := math.Round((a - remainder) / b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		remainder, quotient = remainder+b, quotient-1
	}
	if op == "%" {
		return math.Copysign(remainder, b), nil
	}
	return math.Copysign(quotient, a/b), nil
}

func power(a, b float64) (any, error) {
	result := pymath.Pow(a, b)
	switch {
	case math.IsInf(a, 0) || math.IsInf(b, 0) || math.IsNaN(a) || math.IsNaN(b):
	case a == 0 && b < 0:
		return nil, errZeroDivision
	case math.IsNaN(result):
		return nil, errors.New("complex numbers are not supported")
	case math.IsInf(result, 0):
		return nil, errFloatOverflow
	}
	return result, nil
}

func negate(v any) (any, error) {
	switch v := v.(type) {
	case float64:
		return -v, nil
	case TimeDelta:
		return TimeDelta{-v.Micros}, nil
	}
	if n, ok := AsBig(v); ok {
		return value.Int(new(big.Int).Neg(n)), nil
	}
	return nil, TypeErrorf("cannot put a sign before %s", value.TypeName(v))
}

func (s *Session) operateSequences(op string, a, b any) (result any, ok bool, err error) {
	switch op {
	case "+":
		return s.concatenate(a, b)
	case "*":
		if isNumber(a) {
			a, b = b, a
		}
		if _, whole := AsBig(b); whole {
			count, _ := sliceIndex(b, 0)
			return s.repeat(a, max(count, 0))
		}
	case "%":
		if format, ok := a.(string); ok {
			text, err := s.percent(format, b)
			s.steps += len(text) / bytesPerStep
			return text, true, err
		}
	}
	return nil, false, nil
}

func (s *Session) concatenate(a, b any) (result any, ok bool, err error) {
	switch x := a.(type) {
	case string:
		y, ok := b.(string)
		return x + y, ok, s.spendText(len(x) + len(y))
	case value.Bytes:
		y, ok := b.(value.Bytes)
		return x + y, ok, s.spendText(len(x) + len(y))
	}
	x, y, ok := sameKindOfSequence(a, b)
	if !ok {
		return nil, false, nil
	}
	if err := CheckItems(len(x) + len(y)); err != nil {
		return nil, true, err
	}
	// Copying is cheap, and lists are commonly built up one element at a time.
	return sequenceLike(a, s.untie(slices.Concat(x, y))), true, s.Spend((len(x) + len(y)) / comparisonsPerStep)
}

func (s *Session) repeat(sequence any, count int) (result any, ok bool, err error) {
	switch typed := sequence.(type) {
	case string:
		if err := s.spendText(product(len(typed), count)); err != nil {
			return nil, true, err
		}
		return strings.Repeat(typed, count), true, nil
	case *value.List, value.Tuple:
		items, _ := value.Items(sequence)
		if err := s.spendItems(product(len(items), count)); err != nil {
			return nil, true, err
		}
		return sequenceLike(sequence, s.untie(slices.Repeat(items, count))), true, nil
	}
	return nil, false, nil
}
