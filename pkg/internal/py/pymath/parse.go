package pymath

import (
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxDigits is Python's own limit on an integer read from text.
const maxDigits = 4300

// numeral returns text trimmed, in lower case, and with the digits of other scripts as ASCII.
func numeral(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII || !unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}, strings.TrimFunc(text, unicode.IsSpace))
}

// ParseInt is Python's int(text, base).
func ParseInt(text string, base int) (any, bool) {
	if base == 10 {
		if n, err := strconv.Atoi(text); err == nil {
			return n, true
		}
	}
	sign, digits := "", numeral(text)
	if strings.HasPrefix(digits, "-") || strings.HasPrefix(digits, "+") {
		sign, digits = digits[:1], digits[1:]
	}
	named := map[string]int{"0b": 2, "0o": 8, "0x": 16}[digits[:min(2, len(digits))]]
	switch {
	case named != 0 && (base == 0 || base == named):
		base, digits = named, strings.TrimPrefix(digits[2:], "_")
	case base == 0 && (!strings.HasPrefix(digits, "0") || strings.Trim(digits, "0_") == ""):
		base = 10
	}
	groups := strings.Split(digits, "_") // an underscore must stand between two digits
	digits = strings.Join(groups, "")
	if slices.Contains(groups, "") || base < 2 || base > 36 || len(digits) > maxDigits || strings.ContainsAny(digits, "+-") {
		return nil, false
	}
	n, ok := new(big.Int).SetString(sign+digits, base)
	if !ok {
		return nil, false
	}
	return value.Int(n), true
}

// ParseFloat is Python's float(text). Go has the same rule for underscores, but also reads hexadecimal.
func ParseFloat(text string) (float64, bool) {
	text = numeral(text)
	if text == "+nan" || text == "-nan" {
		text = "nan"
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, !strings.Contains(text, "x") && (err == nil || errors.Is(err, strconv.ErrRange))
}

// IntOf is Python's int(v), for a finite number or for text in a base.
func IntOf(v any, base int) (any, bool) {
	switch v := v.(type) {
	case int, *big.Int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	case float64:
		whole, err := Int(v)
		return whole, err == nil
	case value.Bytes:
		return ParseInt(string(v), base)
	case string, value.Unsafe:
		return ParseInt(value.Str(v), base)
	}
	return nil, false
}

// SmallInt is int(v), for a result of ordinary size.
func SmallInt(v any) (int, bool) {
	whole, _ := IntOf(v, 10)
	n, ok := whole.(int)
	return n, ok
}
