package kv

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// RawParams is the key of the words that are not pairs.
const RawParams = "_raw_params"

// Parse reads `name=value` pairs. Every value is a plain string.
func Parse(text string) (*value.Dict, error) {
	return parse(text, func(string) bool { return true })
}

// ParseCommand reads the text of a free-form module, in which only the module's own options are
// pairs and all else is the command.
func ParseCommand(text string) (*value.Dict, error) {
	return parse(text, func(name string) bool {
		return slices.Contains([]string{
			"chdir", "creates", "executable", "removes", "stdin", "stdin_add_newline", "strip_empty_ends", "warn",
		}, name)
	})
}

func parse(text string, isOption func(name string) bool) (*value.Dict, error) {
	words, err := Split(text)
	if err != nil {
		return nil, err
	}
	pairs := &value.Dict{}
	var rest []string
	for _, word := range words {
		decoded := unescape(word)
		switch i := separator(decoded); {
		case i > 0 && isOption(decoded[:i]):
			pairs.Set(strings.TrimSpace(decoded[:i]), Unquote(strings.TrimSpace(decoded[i+1:])))
		case i < 0 && strings.Contains(decoded, "="):
			rest = append(rest, strings.ReplaceAll(decoded, `\=`, "="))
		default:
			rest = append(rest, word)
		}
	}
	if rest != nil {
		pairs.Set(RawParams, join(rest))
	}
	return pairs, nil
}

// separator finds the first = that has a name before it and is not escaped.
func separator(word string) int {
	for i := 1; i < len(word); i++ {
		if word[i] == '=' && word[i-1] != '\\' {
			return i
		}
	}
	return -1
}

// Unquote takes a pair of quotes off text, unless a backslash comes before the last.
func Unquote(text string) string {
	last := len(text) - 1
	if last > 0 && (text[0] == '"' || text[0] == '\'') && text[last] == text[0] && text[last-1] != '\\' {
		return text[1:last]
	}
	return text
}

// unescape decodes Python's one-letter and hexadecimal escapes, and leaves any other as written.
func unescape(word string) string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(word, `\`)
		if !found || after == "" {
			return text.String() + word
		}
		text.WriteString(before)
		code, length, err := pytext.ReadEscape(after, false)
		isOctal := '0' <= after[0] && after[0] <= '7'
		if err != nil || isOctal || !utf8.ValidRune(code) {
			code, length = '\\', 0
		}
		text.WriteRune(code)
		word = after[length:]
	}
}
