package jinja

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// spec is how to lay out one value: Python's [[fill]align][sign][z][#][0][width][,][.precision][verb].
type spec struct {
	fill      string
	align     byte
	sign      byte
	plainZero bool // z: no negative zero
	alternate bool
	zero      bool
	width     int
	grouping  byte
	precision int // -1 if not given
	verb      byte
}

// cursor reads a format from left to right.
type cursor struct{ rest string }

// take consumes the next byte if it is one of set, and otherwise returns 0.
func (c *cursor) take(set string) byte {
	if c.rest == "" || strings.IndexByte(set, c.rest[0]) < 0 {
		return 0
	}
	taken := c.rest[0]
	c.rest = c.rest[1:]
	return taken
}

// number consumes digits. A number past every limit stays past them without overflowing.
func (c *cursor) number() (n int, found bool) {
	for digit := c.take(decimalDigits); digit != 0; digit = c.take(decimalDigits) {
		n, found = product(n, 10)+int(digit-'0'), true
	}
	return n, found
}

func parseSpec(text string) (spec, error) {
	const aligns = "<>^="
	s, c := spec{precision: -1}, cursor{text}
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte(aligns, text[size]) >= 0 {
		s.fill, c.rest = text[:size], text[size:]
	}
	s.align, s.sign = c.take(aligns), c.take("+- ")
	s.plainZero, s.alternate, s.zero = c.take("z") != 0, c.take("#") != 0, c.take("0") != 0
	s.width, _ = c.number()
	s.grouping = c.take(",_")
	valid := true
	if c.take(".") != 0 {
		s.precision, valid = c.number()
	}
	s.verb = c.take("bcdeEfFgGnosxX%")
	if !valid || c.rest != "" || s.verb == 'n' && s.grouping != 0 {
		return s, fmt.Errorf("bad format %q", text)
	}
	if s.zero {
		s.fill = cmp.Or(s.fill, "0")
	}
	return s, CheckText(max(s.width, s.precision))
}

// Format is Python's format(v, text) for a plain value.
func Format(v any, text string) (string, error) {
	if text == "" {
		return value.Str(v), nil
	}
	switch v.(type) {
	case value.Date, value.DateTime:
		return strftime(asDateTime(v), text), nil
	case string, int, bool, *big.Int, float64:
	default:
		return "", TypeErrorf("%s takes no format", value.TypeName(v))
	}
	s, err := parseSpec(text)
	if err != nil {
		return "", err
	}
	takes := func(verbs string) bool { return s.verb == 0 || strings.IndexByte(verbs, s.verb) >= 0 }
	n, whole := AsBig(v)
	f, number := AsFloat(v)
	switch {
	case !number && takes("s") && s.sign == 0 && s.align != '=' && s.grouping == 0 && !s.alternate:
		return s.text(value.Str(v))
	case whole && takes("bcdnoxX"):
		if s.precision < 0 && (s.grouping != ',' || takes("d")) {
			return s.integer(n)
		}
	case number && takes("eEfFgGn%"):
		return s.float(f)
	}
	return "", fmt.Errorf("the format %q does not suit %s", text, value.TypeName(v))
}

func (s spec) text(text string) (string, error) {
	if s.precision >= 0 {
		text = substring(text, 0, s.precision)
	}
	return pad(text, cmp.Or(s.fill, " "), s.width, s.align)
}

func (s spec) integer(n *big.Int) (string, error) {
	if s.verb == 'c' {
		if !n.IsInt64() || n.Sign() < 0 || n.Int64() > unicode.MaxRune {
			return "", fmt.Errorf("no character has the number %q", n)
		}
		return s.number(false, "", string(rune(n.Int64())), "")
	}
	base, prefix := 10, ""
	if i := strings.IndexByte("boxX", s.verb); i >= 0 {
		if base = [...]int{2, 8, 16, 16}[i]; s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits, err := pad(new(big.Int).Abs(n).Text(base), "0", s.precision, '>')
	if err != nil {
		return "", err
	}
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.number(n.Sign() < 0, prefix, digits, "")
}

func (s spec) float(f float64) (string, error) {
	if s.verb == '%' {
		f *= 100
	}
	text := s.magnitude(math.Abs(f))
	negative := math.Signbit(f) && !math.IsNaN(f)
	if mantissa, _, _ := strings.Cut(text, "e"); s.plainZero && strings.Trim(mantissa, "0.") == "" {
		negative = false
	}
	switch s.verb {
	case 'E', 'F', 'G':
		text = strings.ToUpper(text)
	case '%':
		text += "%"
	}
	tail := strings.TrimLeft(text, decimalDigits)
	return s.number(negative, "", text[:len(text)-len(tail)], tail)
}

func (s spec) magnitude(f float64) string {
	const defaultPrecision = 6
	if math.IsInf(f, 0) || math.IsNaN(f) || s.verb == 0 && s.precision < 0 {
		return s.withPoint(value.Repr(f))
	}
	precision := s.precision
	if precision < 0 {
		precision = defaultPrecision
	}
	var text string
	switch s.verb {
	case 'e', 'E':
		text = strconv.FormatFloat(f, 'e', precision, 64)
	case 'f', 'F', '%':
		text = strconv.FormatFloat(f, 'f', precision, 64)
	default:
		text = s.general(f, max(precision, 1))
	}
	return s.withPoint(text)
}

// withPoint makes sure of a decimal point, if the spec asks for one.
func (s spec) withPoint(text string) string {
	if tail := strings.TrimLeft(text, decimalDigits); s.alternate && tail != text && !strings.HasPrefix(tail, ".") {
		return text[:len(text)-len(tail)] + "." + tail
	}
	return text
}

// general gives so many significant digits, with an exponent only for the very large or small.
func (s spec) general(f float64, digits int) string {
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', digits-1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	suffix, limit := "e"+power, digits
	if s.verb == 0 {
		limit-- // one digit is kept for after the point
	}
	if -4 <= exponent && exponent < limit {
		mantissa, suffix = strconv.FormatFloat(f, 'f', digits-1-exponent, 64), ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.verb == 0 && suffix == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + suffix
}

// number lays out a sign, a prefix such as 0x, the digits before the point, and the rest.
func (s spec) number(negative bool, prefix, digits, tail string) (string, error) {
	if negative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	fill := cmp.Or(s.fill, " ")
	if s.align == 0 && s.zero {
		s.align = '='
	}
	if s.grouping != 0 && digits != "" {
		width := 0
		if s.align == '=' && fill == "0" {
			width = s.width - len(prefix) - len(tail)
		}
		digits = s.grouped(digits, width)
	}
	if s.align != '=' {
		return pad(prefix+digits+tail, fill, s.width, cmp.Or(s.align, '>'))
	}
	padded, err := pad(digits+tail, fill, s.width-len(prefix), '>')
	return prefix + padded, err
}

// grouped separates thousands, and leads with as many zeros as it takes to reach a width.
func (s spec) grouped(digits string, width int) string {
	size := 3
	if strings.IndexByte("boxX", s.verb) >= 0 {
		size = 4
	}
	var backward []byte
	for i := 0; i < len(digits) || len(backward) < width; i++ {
		if i > 0 && i%size == 0 {
			backward = append(backward, s.grouping)
		}
		digit := byte('0')
		if i < len(digits) {
			digit = digits[len(digits)-1-i]
		}
		backward = append(backward, digit)
	}
	return reversed(string(backward))
}
