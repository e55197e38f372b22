package yamlout

import (
	"encoding/base64"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type scalar struct {
	text   string
	tag    string
	tagged bool // no reader would guess the tag
	style  Style
}

const textTag = "!!str"

func (w *writer) scalarOf(v any) scalar {
	s := scalar{tag: textTag, style: w.Style}
	switch v := w.replaced(v).(type) {
	case string, *value.Template:
		s.text = value.Str(v)
	case nil:
		s.text, s.tag = "null", "!!null"
	case bool:
		s.text, s.tag = strconv.FormatBool(v), "!!bool"
	case int, *big.Int:
		s.text, s.tag = value.Str(v), "!!int"
	case float64:
		s.text, s.tag = floatText(v), "!!float"
	case value.Date, value.DateTime:
		s.text, s.tag = value.Str(v), "!!timestamp"
	case value.Bytes:
		s = scalar{base64Lines(v), "!!binary", true, Literal}
	case value.Sealed:
		s = scalar{string(v), "!vault", true, Literal}
	case value.Unsafe:
		s = scalar{string(v), "!unsafe", true, w.Style}
	default:
		w.fail("a value of type %s has no YAML form", value.TypeName(v))
	}
	if w.portable {
		s = portableScalar(v, s)
	}
	if !utf8.ValidString(s.text) {
		w.fail("text that is not UTF-8 has no YAML form")
	}
	return s
}

func (w *writer) replaced(v any) any {
	if w.Replace != nil {
		return w.Replace(v)
	}
	return v
}

func portableScalar(v any, s scalar) scalar {
	switch v := v.(type) {
	case value.DateTime:
		s = scalar{text: v.ISO(), tag: textTag}
	case value.Bytes:
		s = scalar{text: string(v), tag: textTag}
	case value.Date, value.Sealed, value.Unsafe:
		s = scalar{text: s.text, tag: textTag}
	}
	switch {
	case strings.ContainsAny(s.text, "\u0085\u2028\u2029"): // line breaks in 1.1 only
		s.style = DoubleQuoted
	case strings.Contains(s.text, "\n"):
		// Readers differ on a block that starts with white space.
		s.style = Literal
		if unicode.IsSpace(rune(s.text[0])) {
			s.style = DoubleQuoted
		}
	case s.tag == textTag && mayBeTypedSomewhere(s.text):
		s.style = SingleQuoted
	}
	return s
}

// mayBeTypedSomewhere reports whether any YAML reader might take unquoted text for a number or a boolean.
func mayBeTypedSomewhere(text string) bool {
	unsigned := strings.TrimLeft(text, "+-._")
	return unsigned == "" || '0' <= unsigned[0] && unsigned[0] <= '9' ||
		slices.Contains([]string{"y", "n", "inf", "nan"}, strings.ToLower(unsigned))
}

func floatText(f float64) string {
	switch text := value.Repr(f); {
	case text == "nan" || text == "inf":
		return "." + text
	case text == "-inf":
		return "-.inf"
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1)
	default:
		return text
	}
}

func base64Lines(data value.Bytes) string {
	const bytesPerLine = 57
	var lines []byte
	for chunk := range slices.Chunk([]byte(data), bytesPerLine) {
		lines = append(base64.StdEncoding.AppendEncode(lines, chunk), '\n')
	}
	return string(lines)
}

func (w *writer) scalar(s scalar, as role) {
	style := w.chooseStyle(s, as)
	if s.tagged || w.Canonical {
		w.token(s.tag)
	} else if s.tag != textTag && style != Plain {
		w.token("!")
	}
	margin := w.margin
	w.margin = max(margin, 0) + w.Indent
	mayFold := as != asShortKey
	switch style {
	case Plain:
		w.token("")
		w.flowText(s.text, mayFold)
	case SingleQuoted:
		w.token("'")
		w.flowText(strings.ReplaceAll(s.text, "'", "''"), mayFold)
		w.attach("'")
	case DoubleQuoted:
		w.doubleQuoted(s.text, mayFold)
	default:
		w.blockText(s.text, style)
	}
	w.margin = margin
}

func (w *writer) chooseStyle(s scalar, as role) Style {
	text := s.text
	special := strings.ContainsFunc(text, w.needsEscape)
	spaceThenBreak, breakThenSpace := spacesAtBreaks(text)
	switch {
	case w.Canonical || special || spaceThenBreak || s.style == DoubleQuoted:
		return DoubleQuoted
	case s.style == Literal || s.style == Folded:
		if w.inFlow || as == asShortKey || text == "" || strings.HasSuffix(text, " ") {
			return DoubleQuoted
		}
		return s.style
	case s.style == Plain && w.canBePlain(text) && (s.tag != textTag || readsAsText(text)):
		return Plain
	case breakThenSpace:
		return DoubleQuoted
	}
	return SingleQuoted
}

func readsAsText(plain string) bool {
	v, err := yaml11.Scalar(plain)
	_, isText := v.(string)
	return err == nil && isText && plain != "=" && plain != "<<"
}

func (w *writer) canBePlain(text string) bool {
	switch {
	case text == "", strings.ContainsFunc(text, isBreak),
		strings.HasPrefix(text, "---"), strings.HasPrefix(text, "..."),
		strings.IndexByte(" #,[]{}&*!|>'\"%@`", text[0]) >= 0,
		(text[0] == '-' || text[0] == '?') && (len(text) == 1 || text[1] == ' '),
		strings.HasSuffix(text, " "), strings.HasSuffix(text, ":"),
		strings.Contains(text, ": "), strings.Contains(text, " #"):
		return false
	}
	return !w.inFlow || !strings.ContainsAny(text, ",?[]{}:")
}

func spacesAtBreaks(text string) (spaceThenBreak, breakThenSpace bool) {
	previous := rune(0)
	for _, r := range text {
		spaceThenBreak = spaceThenBreak || previous == ' ' && isBreak(r)
		breakThenSpace = breakThenSpace || isBreak(previous) && r == ' '
		previous = r
	}
	return spaceThenBreak, breakThenSpace
}

func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029
}

// needsEscape follows libyaml, which also escapes tabs and every character past U+FFFF.
func (w *writer) needsEscape(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && (r < ' ' || r == 0x7f)
	}
	return w.ASCII || r < 0xa0 || r == 0xfeff || r > 0xfffd
}
