package sshconfig

import (
	"errors"
	"strings"
)

var errOpenQuote = errors.New("a quote is not closed")

// dialect holds the rules in which a shell's words and a configuration line's differ.
type dialect struct {
	comments bool
	// escapes reports whether a backslash takes away the meaning of c, inside the given quote or none.
	escapes func(quote, c byte) bool
}

func shellWords(text string) ([]string, error) {
	return dialect{escapes: func(quote, c byte) bool {
		return quote == 0 || quote == '"' && (c == '"' || c == '\\')
	}}.split(text)
}

func configWords(text string) ([]string, error) {
	return dialect{comments: true, escapes: func(quote, c byte) bool {
		return c == '"' || c == '\'' || c == '\\' || quote == 0 && c == ' '
	}}.split(text)
}

func (d dialect) split(text string) ([]string, error) {
	var words []string
	for {
		text = strings.TrimLeft(text, " \t\r\n")
		if text == "" || d.comments && text[0] == '#' {
			return words, nil
		}
		word, rest, err := d.next(text)
		if err != nil {
			return nil, err
		}
		words, text = append(words, word), rest
	}
}

func (d dialect) next(text string) (string, string, error) {
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && d.escapes(quote, text[i+1]):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			return string(word), text[i:], nil
		default:
			word = append(word, c)
		}
	}
	if quote != 0 {
		return "", "", errOpenQuote
	}
	return string(word), "", nil
}

// Match reports whether name fits one of the patterns and none of those that start with "!".
// In a pattern, * stands for any text and ? for any one byte.
func Match(patterns []string, name string) bool {
	found := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if fits(pattern, name) {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

func fits(pattern, name string) bool {
	p, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p++
			n++
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
