package jinja

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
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

// The forms of numbers, as in Python: an underscore may stand before any digit but the first.
var (
	floatForm   = once.Regexp(`^\d(_?\d)*(\.\d(_?\d)*([eE][-+]?\d(_?\d)*)?|[eE][-+]?\d(_?\d)*)`)
	integerForm = once.Regexp(`^(0[bB](_?[01])+|0[oO](_?[0-7])+|0[xX](_?[[:xdigit:]])+|0(_?0)*|\d(_?\d)*)`)
)

func (l *lexer) lexNumber() error {
	// In a.0.1 the digits are two subscripts.
	if text := floatForm().FindString(l.rest()); text != "" && !strings.HasSuffix(l.source[:l.offset], ".") {
		f, _ := pymath.ParseFloat(text)
		l.emit(tokenNumber, len(text), f)
		return nil
	}
	text := integerForm().FindString(l.rest())
	n, ok := pymath.ParseInt(text, 0)
	if !ok {
		return fmt.Errorf("a number cannot have more than %d digits", maxIntDigits)
	}
	l.emit(tokenNumber, len(text), n)
	return nil
}
