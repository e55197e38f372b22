package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/system"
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

var (
	construct = once.Regexp(`(?s:\{% verbatim %\}.*?\{% endverbatim %\})|\{#.*?#\}|` +
		`\{%(?:` + quoted + `|.)*?%\}|\{\{(?:` + quoted + `|.)*?\}\}`)
	printed    = once.Regexp(`^(\{\{-?)(.*?\S.*?)(-?\}\})$`)
	keyLoop    = once.Regexp(`^(\{%-?\s*for\s+\w+\s+in\s+)(.*?)((?:\s+reversed)?(?:\s+sorted)?\s*-?%\})$`)
	pairLoop   = once.Regexp(`^(\{%-?\s*for\s+\w+\s*,.*?)(?:\s+sorted)?(\s*-?%\})$`)
	method     = once.Regexp(`^\{[{%][^"']*\.(items|keys|values)\(\)`)
	cycle      = once.Regexp(`^\{%(-?)\s*(cycle\s.*?)(-?)%\}$`)
	jinjaLoop  = once.Regexp(`^\{[{%]([^"']*[^\w."'])?loop\.(index0?|revindex0?|first|last)\b`)
	jinjaHabit = once.Regexp(`\{[{%][^}]*(\|\s*\w+\(|\bis\s+\w|\bif\b[^}%]+\belse\b|~|\.\w+\()`)
)

// loader reads template files, relative to the file that names them.
type loader struct {
	// loadsLeft ends a template that includes itself, which pongo2 would follow until it crashed.
	loadsLeft      int
	looksLikeJinja bool
	html           bool
	// mistake is one that pongo2 would pass over, or put down to the wrong cause.
	mistake error
}

func (*loader) Abs(base, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return system.Abs(filepath.Join(filepath.Dir(base), name))
}

func (l *loader) Get(path string) (io.Reader, error) {
	l.loadsLeft--
	if l.loadsLeft < 0 {
		l.mistake = fmt.Errorf("%s is included without end", path)
		return nil, l.mistake
	}
	source, err := os.ReadFile(path)
	return strings.NewReader(l.adapt(strings.TrimPrefix(string(source), "\ufeff"))), err
}

// adapt mends what pongo2 has no hook for: it prints 1.5 as 1.500000 and doesn't escape a printed
// list, so each {{ }} goes through show; it doesn't escape a cycle; and it loops over a dict in random order.
func (l *loader) adapt(source string) string {
	l.looksLikeJinja = l.looksLikeJinja || jinjaHabit().MatchString(source)
	return construct().ReplaceAllStringFunc(source, func(text string) string {
		l.check(text)
		if l.html {
			text = cycle().ReplaceAllString(text, "{%$1 filter escape %}{% $2 %}{% endfilter $3%}")
		}
		text = printed().ReplaceAllString(text, "$1 "+showFunction+"($2) $3")
		text = keyLoop().ReplaceAllString(text, "${1}"+keysFunction+"($2)$3")
		return pairLoop().ReplaceAllString(text, "$1 sorted$2")
	})
}

// check looks for the habits from Jinja that pongo2 would quietly print nothing for.
func (l *loader) check(text string) {
	switch {
	case method().MatchString(text):
		l.mistake = errors.New("pongo2 has no methods such as items(); loop with {% for key, item in dict %}")
	case jinjaLoop().MatchString(text):
		l.mistake = errors.New("pongo2 has no loop.index and the like; use forloop.Counter, forloop.First or forloop.Last")
	}
}
