// Package shquote writes words that sh, csh and fish all read alike, since any of them may be a login shell.
package shquote

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Quote returns text as one word. Only csh cannot take a newline in it.
func Quote(text string) string {
	if text != "" && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	// Between single quotes csh still expands "!", and fish still reads backslashes.
	var word strings.Builder
	for {
		i := strings.IndexAny(text, `'\!`)
		if i < 0 {
			return word.String() + "'" + text + "'"
		}
		if i > 0 {
			word.WriteString("'" + text[:i] + "'")
		}
		word.WriteString(`\` + text[i:i+1])
		if text = text[i+1:]; text == "" {
			return word.String()
		}
	}
}

func needsQuotes(r rune) bool {
	return !isLetter(r) && !isDigit(r) && !strings.ContainsRune("-./", r)
}

// Script returns a line by which any login shell hands over to sh, running script.
func Script(script string) string {
	return "exec /bin/sh -c " + Quote(script)
}

// Under returns the command that runs a script for sh under another shell, which is text such as "/bin/bash -l", or
// empty for sh itself. A shell of another family hands over to sh. start is run first, and must suit any shell.
func Under(shell, start, script string) string {
	if !IsBourne(shell) {
		script = Script(script)
	}
	return cmp.Or(shell, "/bin/sh") + " -c " + Quote(start+script)
}

// IsBourne reports whether a shell, as [Under] takes it, reads scripts for sh.
func IsBourne(shell string) bool {
	program, _, _ := strings.Cut(shell, " ")
	return shell == "" || slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "mksh"}, path.Base(program))
}

// IsName reports whether sh accepts name for a variable.
func IsName(name string) bool {
	return name != "" && !isDigit(rune(name[0])) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isLetter(r) && !isDigit(r) })
}

func isLetter(r rune) bool { return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
