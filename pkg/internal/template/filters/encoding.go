package filters

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func encodingFilters() table {
	return table{
		"b64encode": strict("?encoding ?urlsafe", base64Encode),
		"b64decode": strict("?encoding ?urlsafe", base64Decode),
	}
}

// canonicalEncoding drops the differences of spelling that Python ignores.
func canonicalEncoding(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// codec turns text into bytes and back.
type codec struct {
	encoding.Encoding
	asciiOnly bool
}

func codecNamed(name any) (codec, error) {
	switch canonicalEncoding(value.Str(name)) {
	case "utf8":
		return codec{Encoding: encoding.Nop}, nil // other bytes pass, as under Python's surrogateescape
	case "ascii", "usascii":
		return codec{Encoding: encoding.Nop, asciiOnly: true}, nil
	case "utf8sig":
		return codec{Encoding: unicode.UTF8BOM}, nil
	case "utf16":
		return codec{Encoding: unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}, nil
	case "utf16le":
		return codec{Encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, nil
	case "utf16be":
		return codec{Encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}, nil
	case "utf32":
		return codec{Encoding: utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)}, nil
	case "utf32le":
		return codec{Encoding: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}, nil
	case "utf32be":
		return codec{Encoding: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}, nil
	case "latin1", "iso88591":
		return codec{Encoding: charmap.ISO8859_1}, nil
	case "latin9", "iso885915":
		return codec{Encoding: charmap.ISO8859_15}, nil
	case "cp1252", "windows1252":
		return codec{Encoding: charmap.Windows1252}, nil
	}
	return codec{}, fmt.Errorf("the encoding %s is not supported; UTF-8, UTF-16, UTF-32, ASCII, Latin-1, Latin-9 and cp1252 are", value.Repr(name))
}

func (c codec) encode(text string) (string, error) {
	data, err := c.NewEncoder().String(text)
	if err != nil || c.asciiOnly && utf8.RuneCountInString(text) != len(text) {
		return "", errors.New("the text has a character that the encoding lacks")
	}
	return data, nil
}

func (c codec) decode(data string) (string, error) {
	text, err := c.NewDecoder().String(data)
	// A decoder marks what it cannot read, where Python fails.
	if err != nil || c.Encoding != encoding.Nop && strings.ContainsRune(text, utf8.RuneError) {
		return "", errors.New("the data is not text in that encoding")
	}
	return text, nil
}

func base64Encode(c *jinja.Call, in any) (_ any, err error) {
	data := rawText(in)
	if _, isBytes := in.(value.Bytes); c.Has(0) && !isBytes {
		charset, err := codecNamed(c.Arg(0, nil))
		if err != nil {
			return nil, err
		}
		if data, err = charset.encode(data); err != nil {
			return nil, err
		}
	}
	alphabet := base64.StdEncoding
	if c.Bool(1, false) {
		alphabet = base64.URLEncoding
	}
	if err := jinja.CheckText(alphabet.EncodedLen(len(data))); err != nil {
		return nil, err
	}
	return alphabet.EncodeToString([]byte(data)), nil
}

// base64Decode skips every character outside the alphabet, as Python does, but wants the final padding.
func base64Decode(c *jinja.Call, in any) (any, error) {
	text, urlSafe := rawText(in), c.Bool(1, false)
	digits, padding := make([]byte, 0, len(text)), 0
	for i := range len(text) {
		switch char := text[i]; {
		case char == '=':
			padding++
		case char == '+' || char == '/' || strings.IndexByte(alphanumerics, char) >= 0:
			digits, padding = append(digits, char), 0
		case urlSafe && (char == '-' || char == '_'):
			digits, padding = append(digits, "+/"[strings.IndexByte("-_", char)]), 0
		}
	}
	data, err := base64.RawStdEncoding.AppendDecode(nil, digits)
	if partial := len(digits) % 4; err != nil || partial > 0 && partial+padding < 4 {
		return nil, errors.New("the text is not base 64, or its padding is missing")
	}
	if !c.Has(0) {
		return string(data), nil
	}
	charset, err := codecNamed(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	return charset.decode(string(data))
}
