package hostload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyliteral"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const semicolonHint = "; starts a comment only at the start of a line: use #"

// typed returns the Python literal that text is, or else the text. The format asText shows how
// to write a name and its value so that it stays text.
func (r *iniReader) typed(name, text, asText string) (any, error) {
	v, comment, err := pyliteral.Parse(text)
	if errors.Is(err, pyliteral.ErrNotLiteral) {
		return value.Trusted(text, r.place.File, r.place.Line), nil
	}
	if err != nil {
		return nil, fmt.Errorf("the value of %s: %w", name, err)
	}
	literal := strings.TrimSuffix(text, comment)
	written := strings.TrimSpace(literal)
	_, isFloat := v.(float64)
	switch respelled := isFloat && value.Repr(v) != written; {
	case comment != "" && literal == written:
		r.warn(r.place, "the # in %s starts a comment; if it is part of the value, write "+asText, name, name, "...")
	case respelled && (r.in.vaulted || strings.Contains(name, "pass")):
		r.warn(r.place, "%s is read as a number, which is spelled another way; to keep the text, write "+asText, name, name, "...")
	case respelled:
		r.warn(r.place, "%s=%s is read as the number %s; to keep the text, write "+asText, name, written, value.Repr(v), name, written)
	}
	return pyvalue.Trusted(v, r.place.File, r.place.Line), nil
}

// splitWords appends the words of a host line as Python's shlex finds them, where even a # inside
// a word starts a comment. If one did, cutShort is true.
func splitWords(words []string, line string) (_ []string, comment string, cutShort bool, err error) {
	for {
		if line = strings.TrimLeft(line, " \t"); line == "" || line[0] == '#' {
			return words, line, false, nil
		}
		var word string
		if word, line, err = cutWord(line); err != nil {
			return nil, "", false, err
		}
		words = append(words, word)
		if strings.HasPrefix(line, "#") {
			return words, line, true, nil
		}
	}
}

func cutWord(line string) (word, rest string, err error) {
	var unquoted []byte
	for {
		special := strings.IndexAny(line, " \t#'\"\\")
		if special < 0 {
			special = len(line)
		}
		word, rest = line[:special], line[special:]
		if rest == "" || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '#' {
			if unquoted != nil {
				word = string(append(unquoted, word...))
			}
			return word, rest, nil
		}
		if unquoted, line, err = appendQuoted(append(unquoted, word...), rest); err != nil {
			return "", "", err
		}
	}
}

// appendQuoted takes the escaped character or the quoted stretch that text starts with.
func appendQuoted(dst []byte, text string) (_ []byte, rest string, err error) {
	quote := text[0]
	if quote == '\\' {
		if len(text) == 1 {
			return nil, "", diag.WithHint(errors.New("the line ends in a backslash"), "a host and its variables must be on one line")
		}
		return append(dst, text[1]), text[2:], nil
	}
	for i := 1; i < len(text); i++ {
		if text[i] == quote {
			return dst, text[i+1:], nil
		}
		if quote == '"' && (strings.HasPrefix(text[i:], `\"`) || strings.HasPrefix(text[i:], `\\`)) {
			i++
		}
		dst = append(dst, text[i])
	}
	return nil, "", fmt.Errorf("a %c is never closed", quote)
}

func strayWordHint(words []string, stray string) string {
	switch {
	case strings.HasPrefix(stray, ";"):
		return semicolonHint
	case slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "=") || strings.HasSuffix(word, "=") }):
		return "on a host's line, = may have no spaces around it"
	}
	return `put quotes around a value that holds spaces, as in name="two words"`
}
