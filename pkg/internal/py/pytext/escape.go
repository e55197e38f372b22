package pytext

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// ErrNamedEscape refuses \N{name}, which would need a table of Unicode's names.
var ErrNamedEscape = errors.New(`\N{name} escapes are not supported; write \u and the character's number`)

// Unescape reads the backslash escapes of a string literal. A backslash that starts none stays.
func Unescape(text string) (string, error) { return unescape(text, false) }

// UnescapeBytes is [Unescape] for a bytes literal, where each escape is one byte and \u is none.
func UnescapeBytes(text string) (string, error) { return unescape(text, true) }

func unescape(text string, isBytes bool) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if text, found = strings.CutPrefix(after, "\n"); found {
			continue
		}
		code, length, err := ReadEscape(after, isBytes)
		if err != nil {
			return "", err
		}
		if isBytes {
			out.WriteByte(byte(code))
		} else {
			out.WriteRune(code)
		}
		text = after[length:]
	}
}

// ReadEscape returns the character that the text after a backslash stands for, and how many bytes
// that took. If the text starts no escape, that is the backslash itself, and 0.
func ReadEscape(text string, isBytes bool) (code rune, length int, err error) {
	if text == "" || isBytes && strings.IndexByte("uUN", text[0]) >= 0 {
		return '\\', 0, nil
	}
	if i := strings.IndexByte(`\'"abfnrtv`, text[0]); i >= 0 {
		return rune("\\'\"\a\b\f\n\r\t\v"[i]), 1, nil
	}
	if i := strings.IndexByte("xuU", text[0]); i >= 0 {
		length = 1 + 2<<i
		number, err := strconv.ParseUint(text[1:min(length, len(text))], 16, 32)
		if err != nil || len(text) < length || number > unicode.MaxRune {
			return 0, 0, fmt.Errorf(`\%c needs %d hexadecimal digits that name a character`, text[0], length-1)
		}
		return rune(number), length, nil
	}
	if text[0] == 'N' {
		return 0, 0, ErrNamedEscape
	}
	for ; length < min(3, len(text)) && '0' <= text[length] && text[length] <= '7'; length++ {
		code = code*8 + rune(text[length]-'0')
	}
	if length == 0 {
		return '\\', 0, nil
	}
	return code, length, nil
}
