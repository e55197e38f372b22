package jinja

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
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
		if text, err = pytext.Unescape(text); err != nil {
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
