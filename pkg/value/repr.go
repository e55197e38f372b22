package value

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// TypeName is Python's type(v).__name__.
func TypeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case string, Unsafe, Sealed, *Template:
		return "str"
	case Bytes:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case Date:
		return "date"
	case DateTime:
		return "datetime"
	case Object:
		return v.TypeName()
	}
	return fmt.Sprintf("%T", v)
}

// Str is Python's str(v). A *Template gives its source, and an Object its String if it has one.
func Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case int:
		return strconv.Itoa(v)
	case Unsafe:
		return string(v)
	case Sealed:
		return string(v)
	case *Template:
		return v.Source
	case Date:
		return v.ISO()
	case DateTime:
		return v.isoWith(" ")
	case fmt.Stringer:
		return v.String()
	}
	return Repr(v)
}

// Repr is Python's repr(v).
func Repr(v any) string {
	var r reprWriter
	r.write(v)
	return r.String()
}

type reprWriter struct {
	strings.Builder
	open []any // the containers being written: a template can put a list inside itself
}

func (r *reprWriter) write(v any) {
	switch v := v.(type) {
	case *List:
		r.container(v, "[", "]", len(v.Items), func(i int) { r.write(v.Items[i]) })
	case Tuple:
		end := ")"
		if len(v) == 1 {
			end = ",)"
		}
		r.container(&v, "(", end, len(v), func(i int) { r.write(v[i]) })
	case *Dict:
		r.container(v, "{", "}", v.Len(), func(i int) {
			key, item := v.At(i)
			r.write(key)
			r.WriteString(": ")
			r.write(item)
		})
	default:
		r.WriteString(leafRepr(v))
	}
}

func (r *reprWriter) container(identity any, start, end string, size int, writeItem func(int)) {
	r.WriteString(start)
	defer r.WriteString(end)
	if slices.Contains(r.open, identity) {
		r.WriteString("...")
		return
	}
	r.open = append(r.open, identity)
	for i := range size {
		if i > 0 {
			r.WriteString(", ")
		}
		writeItem(i)
	}
	r.open = r.open[:len(r.open)-1]
}

func leafRepr(v any) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case float64:
		return floatRepr(v)
	case string, Unsafe, Sealed, *Template:
		return quote(Str(v), false)
	case Bytes:
		return "b" + quote(string(v), true)
	case Date:
		return v.repr()
	case DateTime:
		return v.repr()
	case Object:
		return v.Repr()
	}
	return fmt.Sprint(v)
}

func floatRepr(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func quote(text string, asBytes bool) string {
	mark := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = '"'
	}
	out := append(make([]byte, 0, len(text)+2), byte(mark))
	for text != "" {
		r, size := rune(text[0]), 1
		if !asBytes {
			r, size = decodeRune(text)
		}
		text = text[size:]
		switch short := strings.IndexRune("\t\n\r", r); {
		case r == mark || r == '\\':
			out = append(out, '\\', byte(r))
		case short >= 0:
			out = append(out, '\\', "tnr"[short])
		case unicode.IsPrint(r) && (r < utf8.RuneSelf || !asBytes):
			out = utf8.AppendRune(out, r)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return string(append(out, byte(mark)))
}

// escapedByteBase is where Python's surrogateescape puts the bytes that are not UTF-8.
const escapedByteBase = 0xdc00

func decodeRune(text string) (rune, int) {
	r, size := utf8.DecodeRuneInString(text)
	if r == utf8.RuneError && size == 1 {
		return escapedByteBase + rune(text[0]), 1
	}
	return r, size
}
