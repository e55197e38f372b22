package pyliteral

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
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
		if !closed || strings.Contains(prefix, "b") != isBytes || isBytes && !pytext.IsASCII(body) {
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
		code, length, err := pytext.ReadEscape(escape, isBytes)
		if errors.Is(err, pytext.ErrNamedEscape) && strings.HasPrefix(escape, "N{") {
			p.unusable = errNamedEscape
		} else if err != nil {
			return nil, ErrNotLiteral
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
