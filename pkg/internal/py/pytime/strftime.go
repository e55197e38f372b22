// Package pytime formats and parses times as Python does on Linux, in the C locale.
package pytime

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// maxWidth keeps a format such as %999999999Y from filling the memory.
const maxWidth = 1024

// Strftime is datetime.strftime. For a naive time, which is not zoned, %z and %Z are empty.
func Strftime(format string, t time.Time, zoned bool) string {
	return expand(format, t, func(directive string) (string, bool) {
		switch {
		case directive == "%f":
			return fmt.Sprintf("%06d", t.Nanosecond()/int(time.Microsecond)), true
		case !zoned:
			return "", directive == "%z" || directive == "%:z" || directive == "%Z"
		case directive == "%:z":
			return t.Format("-07:00"), true
		case directive == "%Z":
			if _, offset := t.Zone(); offset != 0 {
				return t.Format("UTC-07:00"), true
			}
			return "UTC", true
		}
		return "", false
	})
}

// CStrftime is time.strftime, which leaves everything to the C library.
func CStrftime(format string, t time.Time) string {
	return expand(format, t, func(string) (string, bool) { return "", false })
}

// FilterStrftime is CStrftime with the two directives of Strftime that the C library lacks.
func FilterStrftime(format string, t time.Time, zoned bool) string {
	return expand(format, t, func(directive string) (string, bool) {
		if directive != "%f" && directive != "%:z" {
			return "", false
		}
		return Strftime(directive, t, zoned), true
	})
}

// expand replaces each directive, asking override first. It copies those that the C library lacks.
func expand(format string, t time.Time, override func(directive string) (string, bool)) string {
	var out []byte
	for {
		start := strings.IndexByte(format, '%')
		if start < 0 {
			return string(append(out, format...))
		}
		out, format = append(out, format[:start]...), format[start:]
		afterFlags := strings.TrimLeft(format[1:], "-_0^#")
		afterWidth := strings.TrimLeft(afterFlags, "0123456789")
		letter := strings.TrimLeft(afterWidth, "EO:")
		directive := format[:min(len(format)-len(letter)+1, len(format))]
		width, _ := strconv.Atoi(afterFlags[:len(afterFlags)-len(afterWidth)])
		switch text, ok := override(directive); {
		case ok:
			out = append(out, text...)
		case letter == "" || width > maxWidth || strings.Contains(directive, ":") ||
			!strings.ContainsRune("aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%", rune(letter[0])):
			out = append(out, directive...)
		default:
			out = timefmt.AppendFormat(out, t, format[:len(format)-len(afterWidth)]+letter[:1])
		}
		format = format[len(directive):]
	}
}
