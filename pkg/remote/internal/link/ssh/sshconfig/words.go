package sshconfig

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
)

func configWords(text string) ([]string, error) {
	return shquote.Dialect{Comments: true, Escapes: func(quote, c byte) bool {
		return c == '"' || c == '\'' || c == '\\' || quote == 0 && c == ' '
	}}.Split(text)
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
