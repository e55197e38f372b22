// Package pyre runs regular expressions as Python's re module does on text.
//
// A pattern is checked by Python's rules and rewritten with every class, anchor and flag spelt out,
// so that the engines cannot read it differently. Go's linear-time engine runs it where that is
// sure to find the same match; a backtracking engine with a time limit runs the rest.
package pyre

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
)

// Flags are re's compile flags.
type Flags uint8

// The flags that Python spells i, m, s, x and a.
const (
	IgnoreCase Flags = 1 << iota
	Multiline
	DotAll
	Verbose
	ASCII
)

const (
	maxPatternSize = 1 << 20
	maxCached      = 4096
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern string
	flags   Flags
	shape   shape
	// Each engine is built on first use, since most patterns only ever need one.
	linear       [modes]func() *regexp.Regexp
	backtracking [2][modes]func() (*backtracker, error) // for ASCII text, then for any text
}

// mode says which matches count.
type mode int

const (
	anywhere  mode = iota
	atStart        // re.match
	whole          // re.fullmatch
	advancing      // anywhere, except an empty match at the place where the search begins
	modes
)

type cacheKey struct {
	pattern string
	flags   Flags
}

var (
	cache        once.Map[cacheKey, *Regexp]
	compilations atomic.Int64
)

// Compile returns the compiled form of a Python pattern, from a cache if it was seen before.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	if len(pattern) > maxPatternSize {
		return nil, fmt.Errorf("a regular expression is longer than the limit of %d bytes", maxPatternSize)
	}
	return cache.Get(cacheKey{pattern, flags}, func() (*Regexp, error) {
		if compilations.Add(1)%maxCached == 0 {
			cache.Clear()
		}
		return compile(pattern, flags)
	})
}

func compile(pattern string, flags Flags) (*Regexp, error) {
	source, found, err := translate(pattern, flags, forLinear)
	if err != nil {
		return nil, err
	}
	re := &Regexp{pattern: pattern, flags: flags, shape: found}
	for m := range modes {
		re.linear[m] = sync.OnceValue(func() *regexp.Regexp {
			// Go refuses large repeat counts, which the other engine then takes.
			compiled, _ := regexp.Compile(m.wrap(source))
			return compiled
		})
		for i, target := range []dialect{forASCII, forUnicode} {
			re.backtracking[i][m] = sync.OnceValues(func() (*backtracker, error) { return re.newBacktracker(target, m) })
		}
	}
	return re, nil
}

func (m mode) wrap(source string) string {
	switch m {
	case atStart:
		return `\A(?:` + source + `)`
	case whole:
		return `\A(?:` + source + `)\z`
	case advancing:
		return `(?:` + source + `)(?!\G)`
	}
	return source
}

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int {
	return re.shape.groups
}

// GroupIndex returns the number of a named group.
func (re *Regexp) GroupIndex(name string) (int, bool) {
	index, ok := re.shape.names[name]
	return index, ok
}

// Match is one match in a text. Group 0 is the whole of it.
type Match struct {
	text  string
	spans []int
}

// Span returns where a group lies, in bytes, or -1 and -1 if it took no part.
func (m *Match) Span(group int) (start, end int) {
	return m.spans[2*group], m.spans[2*group+1]
}

// Groups returns the text of each group from the first, with "" for one that took no part.
func (m *Match) Groups() []string {
	groups := make([]string, len(m.spans)/2-1)
	for i := range groups {
		groups[i], _ = m.Group(i + 1)
	}
	return groups
}

// Group returns the text of a group, and whether it took part in the match.
func (m *Match) Group(group int) (text string, matched bool) {
	start, end := m.Span(group)
	if start < 0 {
		return "", false
	}
	return m.text[start:end], true
}

// Search is re.search. It returns nil if nothing matches.
func (re *Regexp) Search(text string) (*Match, error) {
	return re.first(text, anywhere)
}

// Match is re.match. It returns nil if nothing matches.
func (re *Regexp) Match(text string) (*Match, error) {
	return re.first(text, atStart)
}

// FullMatch is re.fullmatch. It returns nil if nothing matches.
func (re *Regexp) FullMatch(text string) (*Match, error) {
	return re.first(text, whole)
}

func (re *Regexp) first(text string, m mode) (_ *Match, err error) {
	var spans []int
	if engine := re.linearFor(text, m); engine != nil {
		spans = engine.FindStringSubmatchIndex(text)
	} else {
		spans, err = re.backtrack(newSubject(text), 0, m)
	}
	if spans == nil {
		return nil, err
	}
	return &Match{text, spans}, nil
}

// FindAll is re.finditer. It stops after limit matches, unless limit is 0.
func (re *Regexp) FindAll(text string, limit int) ([]Match, error) {
	if limit == 0 {
		limit = -1
	}
	// The engines differ on what may follow an empty match, and on an empty match after another.
	if re.shape.width.min > 0 || re.shape.anchored {
		if engine := re.linearFor(text, anywhere); engine != nil {
			all := engine.FindAllStringSubmatchIndex(text, limit)
			if len(all) == 0 || all[0][1] > all[0][0] {
				return each.Map(all, func(spans []int) Match { return Match{text, spans} }), nil
			}
		}
	}
	return re.backtrackAll(text, limit)
}

// linearFor returns Go's engine if it would find in text what Python finds.
func (re *Regexp) linearFor(text string, m mode) *regexp.Regexp {
	if re.shape.backtracks || re.shape.looseEnd && strings.HasSuffix(text, "\n") || !pytext.IsASCII(text) {
		return nil
	}
	return re.linear[m]()
}

// Escape is re.escape.
func Escape(text string) string {
	const special = "()[]{}?*+-|^$\\.&~# \t\n\r\v\f"
	var escaped []byte
	for i := range len(text) {
		if strings.IndexByte(special, text[i]) >= 0 {
			escaped = append(escaped, '\\')
		}
		escaped = append(escaped, text[i])
	}
	return string(escaped)
}
