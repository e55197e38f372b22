package pyliteral

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The escapes of one letter, and what they stand for.
const (
	escapeLetters = `\'"abfnrtv`
	escaped       = "\\'\"\a\b\f\n\r\t\v"
)

var (
	errNamedEscape = errors.New(`the escape \N{NAME} is not supported: write the character itself`)
	errNotUnicode  = errors.New("its escapes do not give valid UTF-8 text")
)

// textPrefix returns the letters, in lower case, before the quote that starts a string or bytes.
func textPrefix(text string) (prefix string, ok bool) {
	quote := strings.IndexAny(text[:min(len(text), 3)], `'"`)
	if quote < 0 {
		return "", false
	}
	switch prefix = strings.ToLower(text[:quote]); prefix {
	case "", "r", "u", "b", "br", "rb":
		return prefix, true
	}
	return "", false
}

// texts reads strings that stand side by side, and joins them.
func (p *parser) texts() (any, error) {
	var joined []byte
	first, _ := textPrefix(p.rest)
	isBytes := strings.Contains(first, "b")
	for prefix, more := first, true; more; prefix, more = textPrefix(p.rest) {
		p.rest = p.rest[len(prefix):]
		body, closed := p.quoted()
		if !closed || strings.Contains(prefix, "b") != isBytes ||
			isBytes && strings.ContainsFunc(body, func(r rune) bool { return r > unicode.MaxASCII }) {
			return nil, ErrNotLiteral
		}
		var err error
		if strings.Contains(prefix, "r") {
			joined = append(joined, body...)
		} else if joined, err = p.unescape(joined, body, isBytes); err != nil {
			return nil, err
		}
		p.skipSpace()
	}
	if !utf8.Valid(joined) {
		p.unusable = errNotUnicode
	}
	return string(joined), nil
}

// quoted returns what stands between single or triple quotes.
func (p *parser) quoted() (body string, closed bool) {
	quote := p.rest[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(p.rest, triple) {
		quote = triple
	}
	for i := len(quote); i < len(p.rest); i++ {
		if p.rest[i] == '\\' {
			i++
		} else if strings.HasPrefix(p.rest[i:], quote) {
			body, p.rest = p.rest[len(quote):i], p.rest[i+len(quote):]
			return body, true
		}
	}
	return "", false
}

func (p *parser) unescape(dst []byte, body string, isBytes bool) ([]byte, error) {
	for {
		before, escape, found := strings.Cut(body, `\`)
		dst = append(dst, before...)
		if !found {
			return dst, nil
		}
		code, length, err := p.escape(escape, isBytes)
		if err != nil {
			return nil, err
		}
		body = escape[length:]
		if isBytes {
			dst = append(dst, byte(code))
			continue
		}
		dst = utf8.AppendRune(dst, code)
		if !utf8.ValidRune(code) {
			p.unusable = errNotUnicode
		}
	}
}

// escape reads what follows a backslash. One that starts no escape stands for itself.
func (p *parser) escape(text string, isBytes bool) (code rune, length int, err error) {
	if i := strings.IndexByte(escapeLetters, text[0]); i >= 0 {
		return rune(escaped[i]), 1, nil
	}
	if length = min(len(text)-len(strings.TrimLeft(text, "01234567")), 3); length > 0 {
		return codePoint(text[:length], 8, length)
	}
	switch {
	case text[0] == 'x':
		length = 3
	case isBytes:
		return '\\', 0, nil
	case text[0] == 'u':
		length = 5
	case text[0] == 'U':
		length = 9
	case strings.HasPrefix(text, "N{"):
		p.unusable = errNamedEscape
		return '\\', 0, nil
	case text[0] != 'N':
		return '\\', 0, nil
	}
	if length == 0 || length > len(text) {
		return 0, 0, ErrNotLiteral
	}
	return codePoint(text[1:length], 16, length)
}

func codePoint(digits string, base, length int) (rune, int, error) {
	code, err := strconv.ParseUint(digits, base, 32)
	if err != nil || code > unicode.MaxRune {
		return 0, 0, ErrNotLiteral
	}
	return rune(code), length, nil
}
