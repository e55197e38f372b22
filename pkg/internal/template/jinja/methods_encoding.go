package jinja

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func bytesMethods() methods {
	return methods{
		"decode": {Params: []string{"encoding", "errors"}, Run: on(decode)},
		"hex":    simple(func(data value.Bytes) string { return hex.EncodeToString([]byte(data)) }),
	}
}

// codec is an encoding, with what to do about a character that it cannot carry.
type codec struct {
	name, onError string
}

func codecOf(c *Call) (codec, error) {
	name, errName := c.Text(0, "utf-8")
	onError, errMode := c.Text(1, "strict")
	name = strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	aliases := map[string]string{"iso88591": "latin1", "usascii": "ascii"}
	return codec{cmp.Or(aliases[name], name), onError}, cmp.Or(errName, errMode)
}

// highest returns the last character of an encoding that takes one byte for each.
func (c codec) highest() (rune, error) {
	switch c.name {
	case "ascii":
		return unicode.MaxASCII, nil
	case "latin1":
		return unicode.MaxLatin1, nil
	}
	return 0, fmt.Errorf("the encoding %q is not supported", c.name)
}

func (c codec) substitute(replacement string) (string, error) {
	switch c.onError {
	case "ignore":
		return "", nil
	case "replace":
		return replacement, nil
	}
	return "", fmt.Errorf("the text is not valid %s", c.name)
}

func encode(c *Call, text string) (any, error) {
	codec, err := codecOf(c)
	if err != nil {
		return nil, err
	}
	switch codec.name {
	case "utf8":
		return value.Bytes(text), nil
	case "utf16":
		return encodeUTF16("\ufeff"+text, binary.LittleEndian), nil
	case "utf16le":
		return encodeUTF16(text, binary.LittleEndian), nil
	case "utf16be":
		return encodeUTF16(text, binary.BigEndian), nil
	}
	highest, err := codec.highest()
	if err != nil {
		return nil, err
	}
	var data []byte
	for _, r := range text {
		if r <= highest {
			data = append(data, byte(r))
			continue
		}
		substitute, err := codec.substitute("?")
		if err != nil {
			return nil, err
		}
		data = append(data, substitute...)
	}
	return value.Bytes(data), nil
}

func encodeUTF16(text string, order binary.AppendByteOrder) value.Bytes {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return value.Bytes(data)
}

func decode(c *Call, data value.Bytes) (any, error) {
	codec, err := codecOf(c)
	highest := rune(unicode.MaxRune)
	if err == nil && codec.name != "utf8" {
		highest, err = codec.highest()
	}
	var out strings.Builder
	for rest := string(data); rest != "" && err == nil; {
		r, size := rune(rest[0]), 1
		if codec.name == "utf8" {
			r, size = utf8.DecodeRuneInString(rest)
		}
		character := string(r)
		if r > highest || r == utf8.RuneError && size == 1 {
			character, err = codec.substitute("\ufffd")
		}
		out.WriteString(character)
		rest = rest[size:]
	}
	return out.String(), err
}

func makeTranslation(c *Call, _ string) (any, error) {
	table := value.NewDict(0)
	if given, ok := c.Arg(0, nil).(*value.Dict); ok {
		for key, replacement := range given.Pairs() {
			if text, ok := key.(string); ok {
				r, size := utf8.DecodeRuneInString(text)
				if key = int(r); size != len(text) || size == 0 {
					return nil, errors.New("each key must be one character")
				}
			}
			table.Store(key, replacement)
		}
		return table, nil
	}
	from, errFrom := c.Text(0, "")
	to, errTo := c.Text(1, "")
	dropped, errDropped := c.Text(2, "")
	replacements := []rune(to)
	if utf8.RuneCountInString(from) != len(replacements) {
		return nil, errors.New("the first two arguments must be of one length")
	}
	for i, r := range []rune(from) {
		table.Store(int(r), int(replacements[i]))
	}
	for _, r := range dropped {
		table.Store(int(r), nil)
	}
	return table, cmp.Or(errFrom, errTo, errDropped, c.Spend(len(from)+len(dropped)))
}

func translate(c *Call, text string) (any, error) {
	table, ok := c.Arg(0, nil).(*value.Dict)
	if !ok {
		return nil, c.wrongType(0, "a dict")
	}
	var out strings.Builder
	for _, r := range text {
		replacement, ok := table.Lookup(int(r))
		if !ok {
			replacement = int(r)
		}
		switch replacement := replacement.(type) {
		case nil:
		case int:
			out.WriteRune(rune(replacement))
		case string:
			out.WriteString(replacement)
		default:
			return nil, TypeErrorf("a character cannot be replaced by %s", value.TypeName(replacement))
		}
		if err := cmp.Or(CheckText(out.Len()), c.Spend(1)); err != nil {
			return nil, err
		}
	}
	return out.String(), nil
}
