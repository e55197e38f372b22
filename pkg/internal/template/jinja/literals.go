package jinja

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func (l *lexer) lexString(literalBackslashes bool) error {
	length := stringLength(l.rest())
	if length < 0 {
		return errors.New("a string is not closed")
	}
	text := l.withNewlines(l.rest()[1 : length-1])
	if !literalBackslashes {
		var err error
		if text, err = unescape(text); err != nil {
			return err
		}
	}
	l.emit(tokenString, length, text)
	return nil
}

// stringLength returns the length of the quoted string that text starts with, or -1.
func stringLength(text string) int {
	if text[0] != '\'' && text[0] != '"' {
		return -1
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return i + 1
		}
	}
	return -1
}

// unescape reads Python's backslash escapes. One that means nothing keeps its backslash.
func unescape(text string) (string, error) {
	if !strings.Contains(text, `\`) {
		return text, nil
	}
	var out strings.Builder
	for {
		before, escape, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found || escape == "" {
			return out.String(), nil
		}
		meaning, length, err := readEscape(escape)
		if err != nil {
			return "", err
		}
		out.WriteString(meaning)
		text = escape[length:]
	}
}

func readEscape(escape string) (meaning string, length int, err error) {
	if i := strings.IndexByte(`\'"abfnrtv`, escape[0]); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1], 1, nil
	}
	if i := strings.IndexByte("xuU", escape[0]); i >= 0 {
		length = 1 + 2<<i
		code, err := strconv.ParseUint(escape[1:min(length, len(escape))], 16, 32)
		if err != nil || len(escape) < length || code > unicode.MaxRune {
			return "", 0, fmt.Errorf(`\%c needs %d hexadecimal digits that name a character`, escape[0], length-1)
		}
		return string(rune(code)), length, nil
	}
	switch escape[0] {
	case '\n':
		return "", 1, nil
	case 'N':
		return "", 0, errors.New(`\N{name} escapes are not supported; write \u and the character's number`)
	}
	var code rune
	for ; length < min(3, len(escape)) && '0' <= escape[length] && escape[length] <= '7'; length++ {
		code = code*8 + rune(escape[length]-'0')
	}
	if length == 0 {
		return `\`, 0, nil
	}
	return string(code), length, nil
}

const decimalDigits = "0123456789"

func (l *lexer) lexNumber() error {
	text := l.rest()
	// In a.0.1 the digits are two subscripts.
	if length := floatLength(text); length > 0 && !strings.HasSuffix(l.source[:l.offset], ".") {
		f, _ := strconv.ParseFloat(strings.ReplaceAll(text[:length], "_", ""), 64)
		l.emit(tokenNumber, length, f)
		return nil
	}
	length := integerLength(text)
	if length > maxIntDigits {
		return fmt.Errorf("a number cannot have more than %d digits", maxIntDigits)
	}
	n, _ := new(big.Int).SetString(strings.ReplaceAll(text[:length], "_", ""), 0)
	l.emit(tokenNumber, length, value.Int(n))
	return nil
}

// digitsEnd returns the end of the digits at a position, each of which may follow an underscore.
func digitsEnd(text string, at int, digits string) int {
	for {
		next := at
		if strings.HasPrefix(text[at:], "_") {
			next++
		}
		if next == len(text) || strings.IndexByte(digits, text[next]) < 0 {
			return at
		}
		at = next + 1
	}
}

func integerLength(text string) int {
	if text[0] != '0' {
		return digitsEnd(text, 0, decimalDigits)
	}
	if len(text) > 2 {
		if i := strings.IndexByte("bBoOxX", text[1]); i >= 0 {
			if end := digitsEnd(text, 2, [...]string{"01", "01234567", "0123456789abcdefABCDEF"}[i/2]); end > 2 {
				return end
			}
		}
	}
	return digitsEnd(text, 0, "0")
}

// floatLength returns the length of the float that text starts with, or 0.
func floatLength(text string) int {
	whole := digitsEnd(text, 0, decimalDigits)
	end := whole
	for _, leads := range [][]string{{"."}, {"e", "E", "e+", "E+", "e-", "E-"}} {
		for _, lead := range leads {
			if rest, ok := strings.CutPrefix(text[end:], lead); ok && rest != "" && isDigit(rune(rest[0])) {
				end = digitsEnd(text, end+len(lead), decimalDigits)
				break
			}
		}
	}
	if end == whole {
		return 0
	}
	return end
}
