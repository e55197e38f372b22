package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// formatter is one call of str.format.
type formatter struct {
	session    *Session
	positional []any
	named      *value.Dict
	automatic  int // how many fields have been {}
	numbered   bool
}

var errUnbalancedBrace = errors.New("the format has a brace without its partner")

// expand replaces the fields in text. depth is 1 inside the layout of another field.
func (f *formatter) expand(text string, depth int) (string, error) {
	var out strings.Builder
	for {
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			return out.String() + text, nil
		}
		out.WriteString(text[:i])
		text = text[i:]
		if len(text) > 1 && text[1] == text[0] {
			out.WriteByte(text[0])
			text = text[2:]
			continue
		}
		end := closingBrace(text)
		if end < 0 || depth > 1 {
			return "", errUnbalancedBrace
		}
		field, err := f.field(text[1:end], depth)
		if err := cmp.Or(err, CheckText(out.Len()+len(field))); err != nil {
			return "", err
		}
		out.WriteString(field)
		text = text[end+1:]
	}
}

func closingBrace(text string) int {
	open := 0
	for i := 0; i < len(text) && text[0] == '{'; i++ {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return i
			}
		}
	}
	return -1
}

// field formats name[!conversion][:layout].
func (f *formatter) field(field string, depth int) (string, error) {
	v, rest, err := f.argument(field)
	if err != nil {
		return "", err
	}
	if v, err = f.session.force(v, forStr); err != nil {
		return "", err
	}
	conversion, layout, _ := strings.Cut(rest, ":")
	switch conversion {
	case "":
	case "!s", "!r", "!a":
		v = convert(v, conversion[1])
	default:
		return "", fmt.Errorf("bad field %q in the format", field)
	}
	if layout, err = f.expand(layout, depth+1); err != nil {
		return "", err
	}
	return Format(v, layout)
}

// argument follows the name at the start of a field, such as 0.a[b].
func (f *formatter) argument(field string) (v any, rest string, err error) {
	cut := func(text string) (word, rest string) {
		if end := strings.IndexAny(text, ".[!:"); end >= 0 {
			return text[:end], text[end:]
		}
		return text, ""
	}
	name, rest := cut(field)
	v, err = f.first(name)
	for err == nil && rest != "" {
		switch rest[0] {
		case '.':
			name, rest = cut(rest[1:])
			v, err = f.session.PyAttr(v, name)
		case '[':
			name, rest, _ = strings.Cut(rest[1:], "]")
			var key any = name
			if index, err := strconv.Atoi(name); err == nil && isDigit(rune(name[0])) {
				key = index
			}
			v, err = f.session.Item(v, key)
		default:
			return v, rest, nil
		}
	}
	return v, rest, err
}

func (f *formatter) first(name string) (any, error) {
	index, err := strconv.Atoi(name)
	switch {
	case name == "":
		index = f.automatic
		f.automatic++
	case err == nil && isDigit(rune(name[0])):
		f.numbered = true
	default:
		if v, ok := f.named.Get(name); ok {
			return v, nil
		}
		return nil, fmt.Errorf("the format needs an argument named %q", name)
	}
	if f.numbered && f.automatic > 0 {
		return nil, errors.New("the format mixes {} with numbered fields")
	}
	if index >= len(f.positional) {
		return nil, errors.New("the format has more fields than arguments")
	}
	return f.positional[index], nil
}

// convert is Python's str, repr or ascii, chosen by its first letter.
func convert(v any, how byte) string {
	if how == 's' {
		return value.Str(v)
	}
	var out []byte
	for _, r := range value.Repr(v) {
		switch {
		case how == 'r' || r <= unicode.MaxASCII:
			out = append(out, string(r)...)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return string(out)
}
