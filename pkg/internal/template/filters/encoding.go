package filters

import (
	"encoding/base64"
	"errors"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func encodingFilters() table {
	return table{
		"b64encode": strict("?encoding ?urlsafe", base64Encode),
		"b64decode": strict("?encoding ?urlsafe", base64Decode),
	}
}

func base64Encode(c *jinja.Call, in any) (_ any, err error) {
	data := rawText(in)
	if _, isBytes := in.(value.Bytes); c.Has(0) && !isBytes {
		if data, err = pytext.Encode(data, value.Str(c.Arg(0, nil)), pytext.SurrogateEscape); err != nil {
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
	return pytext.Decode(string(data), value.Str(c.Arg(0, "utf-8")), pytext.SurrogateEscape)
}
