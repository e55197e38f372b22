package pytext

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/fleetpipe/fleetpipe/internal/once"
)

// The values of Python's errors argument. Any other is taken for Strict, and so fails where it would matter.
const (
	Strict  = "strict"
	Ignore  = "ignore"
	Replace = "replace"
	// SurrogateEscape lets bytes that are not text pass through UTF-8 and ASCII as they are.
	SurrogateEscape = "surrogateescape"
)

const byteOrderMark = "\ufeff"

// CanonicalName drops the differences of spelling that Python ignores in the name of an encoding.
func CanonicalName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_ ", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func encodingNamed(name string) (encoding.Encoding, error) {
	switch CanonicalName(name) {
	case "utf8", "utf8sig":
		return unicode.UTF8, nil
	case "utf16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case "utf32":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), nil
	case "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	case "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	case "ascii", "usascii":
		return ascii{charmap.ISO8859_1}, nil
	case "latin1", "iso88591":
		return charmap.ISO8859_1, nil
	case "latin9", "iso885915":
		return charmap.ISO8859_15, nil
	case "cp1252", "windows1252":
		return charmap.Windows1252, nil
	}
	return nil, fmt.Errorf("the encoding %q is not supported; UTF-8, UTF-16, UTF-32, ASCII, Latin-1, Latin-9 and cp1252 are", name)
}

// ascii is the lower half of Latin-1.
type ascii struct{ *charmap.Charmap }

func (ascii) EncodeRune(r rune) (byte, bool) { return byte(r), r < utf8.RuneSelf }

// singleByte is an encoding with one byte for each character.
type singleByte interface {
	EncodeRune(r rune) (byte, bool)
}

// Encode is str.encode.
func Encode(text, name, onError string) (string, error) {
	codec, err := encodingNamed(name)
	if err != nil {
		return "", err
	}
	table, isSingleByte := codec.(singleByte)
	switch {
	case CanonicalName(name) == "utf8sig":
		return byteOrderMark + text, nil
	case codec == unicode.UTF8:
		return text, nil
	case !isSingleByte:
		return codec.NewEncoder().String(text)
	}
	var data []byte
	for _, r := range text {
		switch b, ok := table.EncodeRune(r); {
		case ok:
			data = append(data, b)
		case onError == Replace:
			data = append(data, '?')
		case onError != Ignore:
			return "", fmt.Errorf("the text has a character that %s lacks", name)
		}
	}
	return string(data), nil
}

var notASCII = once.Regexp(`[^[:ascii:]]`)

// Decode is bytes.decode.
func Decode(data, name, onError string) (string, error) {
	codec, err := encodingNamed(name)
	if err != nil {
		return "", err
	}
	if CanonicalName(name) == "utf8sig" {
		data = strings.TrimPrefix(data, byteOrderMark)
	}
	_, isASCII := codec.(ascii)
	switch isUTF8 := codec == unicode.UTF8; {
	case isUTF8 && utf8.ValidString(data), onError == SurrogateEscape && (isUTF8 || isASCII):
		return data, nil
	case isUTF8 && onError == Ignore:
		return strings.ToValidUTF8(data, ""), nil
	}
	text, err := codec.NewDecoder().String(data) // which puts U+FFFD for what it cannot read
	if isASCII {
		text = notASCII().ReplaceAllString(text, string(utf8.RuneError))
	}
	_, isSingleByte := codec.(singleByte)
	switch {
	case err != nil || onError == Replace || !strings.ContainsRune(text, utf8.RuneError):
		return text, err
	case onError == Ignore && isSingleByte:
		return strings.ReplaceAll(text, string(utf8.RuneError), ""), nil
	}
	return "", fmt.Errorf("the data is not valid %s", name)
}
