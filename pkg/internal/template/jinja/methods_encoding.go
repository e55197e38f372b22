package jinja

import (
	"cmp"
	"encoding/hex"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func bytesMethods() methods {
	return methods{
		"decode": {Params: []string{"encoding", "errors"}, Run: on(decode)},
		"hex":    simple(func(data value.Bytes) string { return hex.EncodeToString([]byte(data)) }),
	}
}

func encode(c *Call, text string) (any, error) {
	data, err := transcode(c, text, pytext.Encode)
	return value.Bytes(data), err
}

func decode(c *Call, data value.Bytes) (any, error) {
	return transcode(c, string(data), pytext.Decode)
}

// transcode runs a codec with the call's arguments encoding and errors.
func transcode(c *Call, in string, codec func(in, name, onError string) (string, error)) (string, error) {
	name, errName := c.Text(0, "utf-8")
	onError, errMode := c.Text(1, pytext.Strict)
	if err := cmp.Or(errName, errMode); err != nil {
		return "", err
	}
	return codec(in, name, onError)
}

func makeTranslation(c *Call, _ string) (any, error) {
	table := value.NewDict(0)
	if given, ok := c.Arg(0, nil).(*value.Dict); ok {
		for key, replacement := range given.Pairs() {
			if text, ok := key.(string); ok {
				r, size := utf8.DecodeRuneInString(text)
				key = int(r)
				if size != len(text) || size == 0 {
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
