// Package kv reads Ansible's one-line arguments: `name=value` pairs and free-form command text.
//
// Words end at spaces and newlines, except inside quotes and Jinja delimiters. Playbooks depend on
// the odd corners (a tab separates nothing; an apostrophe opens a quote anywhere), so they are kept.
package kv

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
)

var delimiters = [3][2]string{{"{{", "}}"}, {"{%", "%}"}, {"{#", "#}"}}

// nesting is what the text so far has left open.
type nesting struct {
	quote  byte
	blocks [3]int // for each of the delimiters
}

func (n *nesting) open() bool { return *n != nesting{} }

func (n *nesting) advance(piece string) {
	for i := range len(piece) {
		switch c := piece[i]; {
		case c != '"' && c != '\'', i > 0 && piece[i-1] == '\\':
		case n.quote == 0:
			n.quote = c
		case n.quote == c:
			n.quote = 0
		}
	}
	for i, pair := range delimiters {
		n.blocks[i] = max(0, n.blocks[i]+strings.Count(piece, pair[0])-strings.Count(piece, pair[1]))
	}
}

func (n *nesting) err() error {
	const hint = "close it, or give the arguments as a mapping (for a command: `cmd: ...`)"
	if n.quote != 0 {
		return diag.WithHint(errors.New("the arguments have a quote that is never closed"), hint)
	}
	for i, pair := range delimiters {
		if n.blocks[i] > 0 {
			return diag.WithHint(fmt.Errorf("the arguments have a %s with no %s", pair[0], pair[1]), hint)
		}
	}
	return nil
}

type splitter struct {
	nesting
	words [][]byte
}

// Split cuts text into words. Each keeps its quotes, and the newlines and surplus spaces after it,
// so that a command can be put together again.
func Split(text string) ([]string, error) {
	var s splitter
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if continued := s.line(line); !continued && i < len(lines)-1 {
			s.extend("\n")
		}
	}
	return each.Map(s.words, func(word []byte) string { return string(word) }), s.err()
}

// line reports whether a lone backslash joined the line to the next.
func (s *splitter) line(line string) (continued bool) {
	for i, piece := range strings.Split(line, " ") {
		switch {
		case piece == "" && i > 0:
			s.extend(" ")
		case piece == `\` && s.quote == 0:
			continued = true
		case s.open() && i > 0:
			s.extend(" " + piece)
		case s.open():
			s.extend(piece)
		case piece != "":
			s.words = append(s.words, []byte(piece))
		}
		s.advance(piece)
	}
	return continued
}

func (s *splitter) extend(text string) {
	if len(s.words) == 0 {
		s.words = append(s.words, nil)
	}
	last := &s.words[len(s.words)-1]
	*last = append(*last, text...)
}

// join is the inverse of Split.
func join(words []string) string {
	var text strings.Builder
	for _, word := range words {
		if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	return text.String()
}
