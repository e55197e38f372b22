// Package pytime formats and parses times as Python does on Linux, in the C locale.
package pytime

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/fleetpipe/fleetpipe/internal/once"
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

// directivePattern has groups for the flags, the width and the letter.
var directivePattern = once.Regexp(`%([-_0^#]*)(\d*)[EO:]*(.?)`)

// expand replaces each directive, asking override first. It copies those that the C library lacks.
func expand(format string, t time.Time, override func(directive string) (string, bool)) string {
	return directivePattern().ReplaceAllStringFunc(format, func(directive string) string {
		if text, ok := override(directive); ok {
			return text
		}
		parts := directivePattern().FindStringSubmatch(directive)
		flags, digits, letter := parts[1], parts[2], parts[3]
		width, _ := strconv.Atoi(digits)
		if width > maxWidth || strings.Contains(directive, ":") || !strings.ContainsAny(letter, "aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%") {
			return directive
		}
		return timefmt.Format(t, "%"+flags+digits+letter)
	})
}
