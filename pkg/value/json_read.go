package value

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDigits is Python's own limit on an integer read from text, which takes quadratic time.
const maxDigits = 4300

// JSONError says where and why text is not JSON.
type JSONError struct {
	Line   int // from 1
	Cause  string
	CutOff bool // the text ended in the middle of a value
}

func (e *JSONError) Error() string {
	return e.Cause
}

// ParseJSON reads text that holds one JSON value, as Python's json.loads does.
// Strings in the result share memory with text. An error is a *JSONError.
func ParseJSON(text string) (any, error) {
	p := jsonParser{text: text}
	v, err := p.value(0)
	if err == nil && p.skipSpace() {
		return nil, p.unexpected("nothing more")
	}
	return v, err
}

// ParseJSONPrefix reads the JSON value that text starts with, and returns what follows it.
func ParseJSONPrefix(text string) (v any, rest string, err error) {
	p := jsonParser{text: text}
	v, err = p.value(0)
	return v, text[p.at:], err
}

// UnmarshalJSON lets a Dict be a field of a struct for encoding/json.
func (d *Dict) UnmarshalJSON(data []byte) error {
	v, err := ParseJSON(string(data))
	if err != nil {
		return err
	}
	dict, ok := v.(*Dict)
	if !ok {
		return fmt.Errorf("want an object, found %s", TypeName(v))
	}
	*d = *dict
	return nil
}

type jsonParser struct {
	text string
	at   int
	// Elements wait here until their container closes, so that each container is allocated once.
	pending []entry
	series  *JSONSeries // may be nil
}

func (p *jsonParser) fail(format string, args ...any) error {
	return &JSONError{
		Line:   1 + strings.Count(p.text[:p.at], "\n"),
		Cause:  fmt.Sprintf(format, args...),
		CutOff: p.at == len(p.text),
	}
}

func (p *jsonParser) unexpected(want string) error {
	if p.at == len(p.text) {
		return p.fail("the JSON ends too early")
	}
	found, _ := utf8.DecodeRuneInString(p.text[p.at:])
	return p.fail("invalid JSON: want %s, found %q", want, found)
}

// skipSpace reports whether any text is left.
func (p *jsonParser) skipSpace() bool {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return true
		}
	}
	return false
}

func (p *jsonParser) accept(c byte) bool {
	if p.at < len(p.text) && p.text[p.at] == c {
		p.at++
		return true
	}
	return false
}

func (p *jsonParser) acceptWord(word string) bool {
	found := strings.HasPrefix(p.text[p.at:], word)
	if found {
		p.at += len(word)
	}
	return found
}

func (p *jsonParser) value(depth int) (any, error) {
	if depth > maxDepth {
		return nil, p.fail("the JSON is nested more than %d deep", maxDepth)
	}
	p.skipSpace()
	switch {
	case p.accept('"'):
		return p.restOfText()
	case p.accept('{'):
		return p.restOfDict(depth + 1)
	case p.accept('['):
		return p.restOfList(depth + 1)
	case p.acceptWord("true"):
		return true, nil
	case p.acceptWord("false"):
		return false, nil
	case p.acceptWord("null"):
		return nil, nil
	case p.acceptWord("NaN"):
		return math.NaN(), nil
	case p.acceptWord("Infinity"):
		return math.Inf(1), nil
	case p.acceptWord("-Infinity"):
		return math.Inf(-1), nil
	}
	return p.number()
}

func (p *jsonParser) restOfList(depth int) (any, error) {
	entries, err := p.elements(']', depth)
	if err != nil {
		return nil, err
	}
	items := make([]any, len(entries))
	for i := range entries {
		items[i] = entries[i].value
	}
	return &List{Items: items}, nil
}

func (p *jsonParser) restOfDict(depth int) (any, error) {
	entries, err := p.elements('}', depth)
	if err != nil {
		return nil, err
	}
	dict := NewDict(len(entries))
	for i := range entries {
		dict.put(entries[i])
	}
	return dict, nil
}

// elements reads up to a closing bracket. The result is valid until the parser moves on.
func (p *jsonParser) elements(closer byte, depth int) (_ []entry, err error) {
	first := len(p.pending)
	for p.skipSpace(); !p.accept(closer); p.skipSpace() {
		if len(p.pending) > first && !p.accept(',') {
			return nil, p.unexpected(fmt.Sprintf("',' or %q", closer))
		}
		var e entry
		if closer == '}' {
			if e.id, err = p.key(); err != nil {
				return nil, err
			}
		}
		if p.series != nil && depth == 1 && closer == '}' {
			e.value, err = p.series.member(p, e.id)
		} else {
			e.value, err = p.value(depth)
		}
		if err != nil {
			return nil, err
		}
		p.pending = append(p.pending, e)
	}
	entries := p.pending[first:]
	p.pending = p.pending[:first]
	return entries, nil
}

func (p *jsonParser) key() (string, error) {
	p.skipSpace()
	if !p.accept('"') {
		return "", p.unexpected("a key in double quotes")
	}
	key, err := p.restOfText()
	if err != nil {
		return "", err
	}
	p.skipSpace()
	if !p.accept(':') {
		return "", p.unexpected("':'")
	}
	return key, nil
}

func (p *jsonParser) restOfText() (_ string, err error) {
	var decoded []byte // stays nil while the text is a plain slice of the input
	for start := p.at; ; {
		p.at += plainPrefix(p.text[p.at:])
		switch {
		case p.accept('"'):
			if decoded == nil && p.series != nil {
				// A series parses few of its strings, and each would keep a whole line alive.
				return strings.Clone(p.text[start : p.at-1]), nil
			}
			if decoded == nil {
				return p.text[start : p.at-1], nil
			}
			return string(append(decoded, p.text[start:p.at-1]...)), nil
		case p.accept('\\'):
			if decoded, err = p.restOfEscape(append(decoded, p.text[start:p.at-1]...)); err != nil {
				return "", err
			}
			start = p.at
		case p.at == len(p.text) || p.text[p.at] < ' ':
			return "", p.unexpected("a closing quote")
		default:
			p.at++
		}
	}
}

func (p *jsonParser) restOfEscape(dst []byte) ([]byte, error) {
	if p.accept('/') {
		return append(dst, '/'), nil
	}
	for i := range len(shortEscapes) {
		if p.accept(shortEscapes[i]) {
			return append(dst, shortEscaped[i]), nil
		}
	}
	r, ok := p.codeUnit()
	switch {
	case !ok:
		return nil, p.unexpected("an escape")
	case !utf16.IsSurrogate(r):
		return utf8.AppendRune(dst, r), nil
	case r >= escapedByteBase+utf8.RuneSelf && r <= escapedByteBase+0xff:
		return append(dst, byte(r-escapedByteBase)), nil
	}
	if p.accept('\\') {
		if low, ok := p.codeUnit(); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf8.AppendRune(dst, utf16.DecodeRune(r, low)), nil
		}
	}
	return nil, p.fail(`invalid JSON: \u%04x is half of a surrogate pair`, r)
}

func (p *jsonParser) codeUnit() (rune, bool) {
	const digits = 4
	if !p.accept('u') || p.at+digits > len(p.text) {
		return 0, false
	}
	unit, err := strconv.ParseUint(p.text[p.at:p.at+digits], 16, 16)
	if err != nil {
		return 0, false
	}
	p.at += digits
	return rune(unit), true
}

func (p *jsonParser) number() (any, error) {
	start := p.at
	p.accept('-')
	if !p.accept('0') && !p.digits() {
		return nil, p.unexpected("a value")
	}
	endOfWhole := p.at
	if p.accept('.') && !p.digits() {
		return nil, p.unexpected("a digit")
	}
	if p.accept('e') || p.accept('E') {
		_ = p.accept('+') || p.accept('-')
		if !p.digits() {
			return nil, p.unexpected("a digit")
		}
	}
	text := p.text[start:p.at]
	if p.at > endOfWhole {
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinity, as in Python
		return f, nil
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n, nil
	}
	if len(text) > maxDigits {
		return nil, p.fail("a number has more than %d digits", maxDigits)
	}
	n, _ := new(big.Int).SetString(text, 10)
	return n, nil
}

func (p *jsonParser) digits() bool {
	start := p.at
	for p.at < len(p.text) && p.text[p.at]-'0' <= 9 {
		p.at++
	}
	return p.at > start
}
