package pyre

import (
	"fmt"
	"regexp"
	"strings"
)

// Matcher reports whether a name fits a pattern. It fails if a regular expression runs too long.
type Matcher func(name string) (bool, error)

// MatcherOf returns the matcher of a regular expression, which is anchored at the start only, as in re.match.
func MatcherOf(pattern string) (Matcher, error) {
	compiled, err := Compile(pattern, 0)
	if err != nil {
		return nil, err
	}
	return func(name string) (bool, error) {
		match, err := compiled.Match(name)
		return match != nil, err
	}, nil
}

// Glob returns the matcher of *, ? and [sets] as Python's fnmatch reads them: nothing escapes,
// a slash is ordinary, and so is a [ that is never closed.
func Glob(pattern string) (Matcher, error) {
	var regex strings.Builder
	runes := []rune(pattern)
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; r {
		case '*':
			regex.WriteString(".*")
		case '?':
			regex.WriteString(".")
		case '[':
			class, length := globSet(runes[i+1:])
			regex.WriteString(class)
			i += length
		default:
			regex.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	compiled, err := regexp.Compile(`(?s)^` + regex.String() + `$`)
	if err != nil {
		return nil, err
	}
	return func(name string) (bool, error) { return compiled.MatchString(name), nil }, nil
}

// globSet translates what follows a [, and says how many runes that took.
func globSet(runes []rune) (class string, length int) {
	// Go refuses an empty class, so each starts with a surrogate, which no name can hold.
	class, first := `[\x{d800}`, 0
	if len(runes) > 0 && runes[0] == '!' {
		class, first = `[^\x{d800}`, 1
	}
	for i := first; i < len(runes); i++ {
		low, high := runes[i], runes[i]
		if low == ']' && i > first {
			return class + "]", i + 1
		}
		if i+2 < len(runes) && runes[i+1] == '-' && runes[i+2] != ']' {
			i += 2
			high = runes[i]
		}
		if low <= high {
			class += fmt.Sprintf(`\x{%x}-\x{%x}`, low, high)
		}
	}
	return `\[`, 0
}
