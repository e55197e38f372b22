// Package pytext gives Python's answers about text: its lines, its spaces and its encodings.
package pytext

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Spaces spells the characters of [IsSpace] for a class in one of Go's regular expressions.
const Spaces = `\t-\r\x1c-\x1f\x85\pZ`

// IsSpace is str.isspace for one character.
func IsSpace(r rune) bool {
	return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f'
}

// IsWord reports whether r matches \w.
func IsWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r)
}

// IsASCII is str.isascii.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// Lines yields each line that str.splitlines finds, and the line break that ends it.
func Lines(text string) iter.Seq2[string, string] {
	return func(yield func(line, end string) bool) {
		for rest := text; rest != ""; {
			line, end := firstLine(rest)
			if !yield(line, end) {
				return
			}
			rest = rest[len(line)+len(end):]
		}
	}
}

func firstLine(text string) (line, end string) {
	for i, r := range text {
		switch {
		case r >= ' ' && r < utf8.RuneSelf:
		case strings.HasPrefix(text[i:], "\r\n"):
			return text[:i], "\r\n"
		case strings.ContainsRune("\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029", r):
			return text[:i], text[i : i+utf8.RuneLen(r)]
		}
	}
	return text, ""
}

// SplitLines is str.splitlines.
func SplitLines(text string, keepEnds bool) []string {
	var lines []string
	for line, end := range Lines(text) {
		if keepEnds {
			line += end
		}
		lines = append(lines, line)
	}
	return lines
}

// SplitByteLines is bytes.splitlines, which knows only \n, \r and \r\n.
func SplitByteLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(UniversalNewlines(text), "\n"), "\n")
}

// UniversalNewlines turns \r\n and \r into \n, as reading a file in text mode does.
func UniversalNewlines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}
