package report

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The functions that adapt puts into templates.
const (
	showFunction = "fleetpipe_show"
	keysFunction = "fleetpipe_keys"
)

// maxIncludes bounds the files that are loaded to compile a template. A render may load
// that many by computed names, and ten more for each record.
const maxIncludes = 1000

// quoted matches a string literal, inside which a closing brace closes nothing.
const quoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`

// loader reads template files, relative to the file that names them.
type loader struct {
	// loadsLeft ends a template that includes itself, which pongo2 would follow until it crashed.
	loadsLeft      int
	looksLikeJinja bool
	callsMethod    bool

	construct, printed, keyLoop, pairLoop, method, jinjaHabit *regexp.Regexp
}

func newLoader() *loader {
	return &loader{
		loadsLeft: maxIncludes,
		construct: regexp.MustCompile(`(?s:\{% verbatim %\}.*?\{% endverbatim %\})|\{#.*?#\}|` +
			`\{%(?:` + quoted + `|.)*?%\}|\{\{(?:` + quoted + `|.)*?\}\}`),
		printed:    regexp.MustCompile(`^(\{\{-?)(.*?\S.*?)(-?\}\})$`),
		keyLoop:    regexp.MustCompile(`^(\{%-?\s*for\s+\w+\s+in\s+)(.*?)((?:\s+reversed)?(?:\s+sorted)?\s*-?%\})$`),
		pairLoop:   regexp.MustCompile(`^(\{%-?\s*for\s+\w+\s*,.*?)(?:\s+sorted)?(\s*-?%\})$`),
		method:     regexp.MustCompile(`^\{[{%][^"']*\.(items|keys|values)\(\)`),
		jinjaHabit: regexp.MustCompile(`\{[{%][^}]*(\|\s*\w+\(|\bis\s+\w|\bif\b[^}%]+\belse\b|~|\.\w+\()`),
	}
}

func (*loader) Abs(base, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	if path, err := filepath.Abs(filepath.Join(filepath.Dir(base), name)); err == nil {
		return path
	}
	return name
}

func (l *loader) Get(path string) (io.Reader, error) {
	if l.loadsLeft--; l.loadsLeft < 0 {
		return nil, errors.New("too many includes")
	}
	source, err := os.ReadFile(path)
	return strings.NewReader(l.adapt(strings.TrimPrefix(string(source), "\ufeff"))), err
}

// adapt mends two things for which pongo2 has no hook: it prints 1.5 as 1.500000 and doesn't escape
// a printed list, so each {{ }} goes through show; and it loops over a dict in random order.
func (l *loader) adapt(source string) string {
	l.looksLikeJinja = l.looksLikeJinja || l.jinjaHabit.MatchString(source)
	return l.construct.ReplaceAllStringFunc(source, func(text string) string {
		l.callsMethod = l.callsMethod || l.method.MatchString(text)
		text = l.printed.ReplaceAllString(text, "$1 "+showFunction+"($2) $3")
		text = l.keyLoop.ReplaceAllString(text, "${1}"+keysFunction+"($2)$3")
		return l.pairLoop.ReplaceAllString(text, "$1 sorted$2")
	})
}
