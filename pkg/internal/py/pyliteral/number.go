package pyliteral

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxDigits is Python's own bound on the length of an integer in text.
const maxDigits = 4300

func (p *parser) number() (any, error) {
	token := numberToken(p.rest)
	if token == "" || len(token) > maxDigits {
		return nil, ErrNotLiteral
	}
	p.rest = p.rest[len(token):]
	token = strings.ToLower(token)
	if hasBasePrefix(token) {
		return integer(token)
	}
	if digits, isImaginary := strings.CutSuffix(token, "j"); isImaginary {
		f, err := float(digits)
		return complex(0, f), err
	}
	if strings.ContainsAny(token, ".e") {
		return float(token)
	}
	if token[0] == '0' && strings.Trim(token, "0_") != "" {
		return nil, ErrNotLiteral // 0644 is no octal number in Python 3
	}
	return integer(token)
}

// numberToken returns the longest start of text that could be meant as a number.
func numberToken(text string) string {
	if text == "" || text[0] != '.' && (text[0] < '0' || text[0] > '9') {
		return ""
	}
	for i := range len(text) {
		c := text[i]
		isExponentSign := (c == '+' || c == '-') && text[i-1]|0x20 == 'e' && !hasBasePrefix(text)
		if !isExponentSign && c != '.' && c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			return text[:i]
		}
	}
	return text
}

func hasBasePrefix(token string) bool {
	return len(token) > 1 && token[0] == '0' && strings.IndexByte("xXoObB", token[1]) >= 0
}

// integer and float lean on Go's literals, which have the same prefixes and underscores.
func integer(token string) (any, error) {
	if n, err := strconv.ParseInt(token, 0, 0); err == nil {
		return int(n), nil
	}
	if n, ok := new(big.Int).SetString(token, 0); ok {
		return n, nil
	}
	return nil, ErrNotLiteral
}

func float(token string) (float64, error) {
	f, err := strconv.ParseFloat(token, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, ErrNotLiteral
	}
	return f, nil
}

func withSign(number any, negative bool) (any, error) {
	var negated any
	switch n := number.(type) {
	case int:
		negated = -n
	case *big.Int:
		negated = value.Int(new(big.Int).Neg(n))
	case float64:
		negated = -n
	case complex128:
		negated = -n
	default:
		return nil, ErrNotLiteral
	}
	if negative {
		return negated, nil
	}
	return number, nil
}

func sum(left, right any, subtract bool) (any, error) {
	imaginary, ok := right.(complex128)
	if !ok {
		return nil, ErrNotLiteral
	}
	if subtract {
		imaginary = -imaginary
	}
	switch n := left.(type) {
	case int:
		return complex(float64(n), imag(imaginary)), nil
	case float64:
		return complex(n, imag(imaginary)), nil
	}
	return nil, ErrNotLiteral
}

// complexText is Python's str of a complex number.
func complexText(n complex128) string {
	part := func(f float64) string { return strings.TrimSuffix(value.Repr(f), ".0") }
	switch {
	case real(n) == 0 && !math.Signbit(real(n)):
		return part(imag(n)) + "j"
	case math.Signbit(imag(n)):
		return "(" + part(real(n)) + part(imag(n)) + "j)"
	}
	return "(" + part(real(n)) + "+" + part(imag(n)) + "j)"
}
