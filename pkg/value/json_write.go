package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth bounds the nesting of JSON, read or written.
const maxDepth = 1000

// JSONStyle holds the choices of Python's json.dumps. The zero style is compact UTF-8.
type JSONStyle struct {
	Multiline     bool   // one element a line
	Indent        string // one level of indentation, when Multiline
	ItemSeparator string // "," if empty
	KeySeparator  string // ":" if empty
	SortKeys      bool
	ASCII         bool // escape everything else
}

// AppendJSON appends v as compact JSON.
func AppendJSON(dst []byte, v any) ([]byte, error) {
	return JSONStyle{}.Append(dst, v)
}

// Append appends the plain form of v: dates as ISO text, tuples as lists, bytes and templates as
// their text, other keys as their JSON text, and a Sealed value as {"__ansible_vault": envelope}.
// Like Python, it writes NaN and Infinity, and a byte that is not UTF-8 as a lone surrogate.
func (s JSONStyle) Append(dst []byte, v any) ([]byte, error) {
	s.ItemSeparator = cmp.Or(s.ItemSeparator, ",")
	s.KeySeparator = cmp.Or(s.KeySeparator, ":")
	return s.appendValue(dst, v, 0)
}

// MarshalJSON lets a Dict be a field of a struct for encoding/json.
func (d *Dict) MarshalJSON() ([]byte, error) {
	return AppendJSON(nil, d)
}

func (s *JSONStyle) appendValue(dst []byte, v any, depth int) ([]byte, error) {
	if depth > maxDepth {
		return nil, errors.New("the value is nested too deeply for JSON, or contains itself")
	}
	switch v := v.(type) {
	case string:
		return s.appendText(dst, v), nil
	case nil:
		return append(dst, "null"...), nil
	case bool:
		return strconv.AppendBool(dst, v), nil
	case int:
		return strconv.AppendInt(dst, int64(v), 10), nil
	case *big.Int:
		return v.Append(dst, 10), nil
	case float64:
		return append(dst, floatJSON(v)...), nil
	case *Dict:
		return s.appendDict(dst, v, depth)
	case *List:
		return s.appendItems(dst, v.Items, depth)
	case Tuple:
		return s.appendItems(dst, v, depth)
	case Sealed:
		return s.appendDict(dst, DictOf("__ansible_vault", string(v)), depth)
	case *Template, Unsafe, Bytes, Date, DateTime:
		return s.appendText(dst, keyName(v)), nil
	}
	return nil, fmt.Errorf("a value of type %s has no JSON form", TypeName(v))
}

func (s *JSONStyle) appendItems(dst []byte, items []any, depth int) (_ []byte, err error) {
	if len(items) == 0 {
		return append(dst, "[]"...), nil
	}
	dst = append(dst, '[')
	for i, item := range items {
		if dst, err = s.appendValue(s.startItem(dst, i, depth+1), item, depth+1); err != nil {
			return nil, err
		}
	}
	return append(s.newLine(dst, depth), ']'), nil
}

func (s *JSONStyle) appendDict(dst []byte, dict *Dict, depth int) (_ []byte, err error) {
	if dict.Len() == 0 {
		return append(dst, "{}"...), nil
	}
	entries := dict.entries
	if s.SortKeys && !slices.IsSortedFunc(entries, dict.compareKeys) {
		entries = slices.Clone(entries)
		slices.SortStableFunc(entries, dict.compareKeys)
	}
	dst = append(dst, '{')
	for i := range entries {
		dst = s.appendText(s.startItem(dst, i, depth+1), dict.nameOf(entries[i]))
		if dst, err = s.appendValue(append(dst, s.KeySeparator...), entries[i].value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(s.newLine(dst, depth), '}'), nil
}

// compareKeys puts numbers in numeric order, as Python sorts keys before it turns them into text.
func (d *Dict) compareKeys(a, b entry) int {
	if d.keys == nil {
		return strings.Compare(a.id, b.id)
	}
	if x, y := exactly(d.keyOf(a)), exactly(d.keyOf(b)); x != nil && y != nil {
		return x.Cmp(y)
	}
	return strings.Compare(d.nameOf(a), d.nameOf(b))
}

func (s *JSONStyle) startItem(dst []byte, position, depth int) []byte {
	if position > 0 {
		dst = append(dst, s.ItemSeparator...)
	}
	return s.newLine(dst, depth)
}

func (s *JSONStyle) newLine(dst []byte, depth int) []byte {
	if s.Multiline {
		dst = append(dst, '\n')
		for range depth {
			dst = append(dst, s.Indent...)
		}
	}
	return dst
}

func (s *JSONStyle) appendText(dst []byte, text string) []byte {
	if cap(dst)-len(dst) < len(text) {
		dst = slices.Grow(dst, len(dst)+len(text)) // append adds only a quarter, and so copies a large record five times
	}
	dst = append(dst, '"')
	for {
		plain := plainPrefix(text)
		dst = append(dst, text[:plain]...)
		if plain == len(text) {
			return append(dst, '"')
		}
		r, size := decodeRune(text[plain:])
		text = text[plain+size:]
		switch short := strings.IndexRune(shortEscaped, r); {
		case short >= 0:
			dst = append(dst, '\\', shortEscapes[short])
		case r >= ' ' && !s.ASCII && !utf16.IsSurrogate(r):
			dst = utf8.AppendRune(dst, r)
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			dst = fmt.Appendf(dst, `\u%04x\u%04x`, high, low)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, r)
		}
	}
}

// The characters that JSON escapes with one letter, and those letters.
const (
	shortEscaped = "\"\\\b\f\n\r\t"
	shortEscapes = `"\bfnrt`
)

// plainPrefix counts the leading bytes that stand for themselves in a JSON string of any style.
func plainPrefix(text string) int {
	for i := range len(text) {
		if !isPlain[text[i]] {
			return i
		}
	}
	return len(text)
}

var isPlain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func floatJSON(f float64) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return floatRepr(f)
}

// keyName is the text that stands for a value where JSON allows only text.
func keyName(key any) string {
	switch key := key.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(key)
	case float64:
		return floatJSON(key)
	case Bytes:
		return string(key)
	case DateTime:
		return key.ISO()
	}
	return Str(key)
}
