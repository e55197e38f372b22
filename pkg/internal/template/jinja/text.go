package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Upper is Python's str.upper.
func Upper(text string) string {
	if pytext.IsASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

// Lower is Python's str.lower.
func Lower(text string) string {
	if pytext.IsASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

func casefold(text string) string { return cases.Fold().String(text) }

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if first < utf8.RuneSelf || !isCased(first) {
		return Upper(text[:size]) + Lower(text[size:])
	}
	return cases.Title(language.Und).String(text[:size]) + Lower(text[size:])
}

func isUpper(r rune) bool { return unicode.IsUpper(r) || unicode.Is(unicode.Other_Uppercase, r) }
func isLower(r rune) bool { return unicode.IsLower(r) || unicode.Is(unicode.Other_Lowercase, r) }
func isCased(r rune) bool { return isUpper(r) || isLower(r) || unicode.IsTitle(r) }

// title capitalizes each run of letters that have a case.
func title(text string) string {
	var out strings.Builder
	for text != "" {
		word := strings.TrimLeftFunc(text, func(r rune) bool { return !isCased(r) })
		rest := strings.TrimLeftFunc(word, isCased)
		out.WriteString(text[:len(text)-len(word)])
		out.WriteString(capitalize(word[:len(word)-len(rest)]))
		text = rest
	}
	return out.String()
}

func swapCase(text string) string {
	var out strings.Builder
	for _, r := range text {
		if isUpper(r) {
			out.WriteString(Lower(string(r)))
		} else {
			out.WriteString(Upper(string(r)))
		}
	}
	return out.String()
}

func characters(text string) []string { return strings.Split(text, "") }

// substring returns the characters from start up to stop.
func substring(text string, start, stop int) string {
	text = text[byteOffset(text, start):]
	return text[:byteOffset(text, stop-start)]
}

func byteOffset(text string, characters int) int {
	for offset := range text {
		if characters <= 0 {
			return offset
		}
		characters--
	}
	return len(text)
}

// pad fills text out to a width. align is one of < > and ^, as in a format.
func pad(text, fill string, width int, align byte) (string, error) {
	missing := max(width, 0) - utf8.RuneCountInString(text)
	if missing <= 0 {
		return text, nil
	}
	if err := CheckText(product(len(fill), missing)); err != nil {
		return "", err
	}
	before := 0
	switch align {
	case '>':
		before = missing
	case '^':
		before = missing / 2
	}
	return strings.Repeat(fill, before) + text + strings.Repeat(fill, missing-before), nil
}
