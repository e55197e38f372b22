package shquote

import (
	"errors"
	"strings"
)

// Dialect holds the rules in which ways of splitting text into quoted words differ.
type Dialect struct {
	Comments bool
	// Escapes reports whether a backslash takes away the meaning of c, inside the given quote or none.
	Escapes func(quote, c byte) bool
}

// Split returns the words of a command line, as Python's shlex.split does.
func Split(text string) ([]string, error) {
	return Dialect{Escapes: func(quote, c byte) bool {
		return quote == 0 || quote == '"' && (c == '"' || c == '\\')
	}}.Split(text)
}

// Split returns the words of text, without their quotes.
func (d Dialect) Split(text string) ([]string, error) {
	var words []string
	for {
		text = strings.TrimLeft(text, " \t\r\n")
		if text == "" || d.Comments && text[0] == '#' {
			return words, nil
		}
		word, rest, err := d.next(text)
		if err != nil {
			return nil, err
		}
		words, text = append(words, word), rest
	}
}

func (d Dialect) next(text string) (string, string, error) {
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && d.Escapes(quote, text[i+1]):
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
		return "", "", errors.New("a quote is not closed")
	}
	return string(word), "", nil
}
