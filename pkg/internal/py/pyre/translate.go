package pyre

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// dialect is the engine, and the kind of text, that a pattern is rewritten for.
type dialect int

const (
	forLinear dialect = iota // Go's regexp, on ASCII text
	forASCII
	forUnicode
)

const (
	maxNesting = 200
	unbounded  = 1<<31 - 1
)

// shape is what reading a pattern reveals about it.
type shape struct {
	groups     int
	names      map[string]int
	width      width
	anchored   bool // it can match only at the start of the text
	backtracks bool // Go's engine cannot run it, or might choose another match
	looseEnd   bool // it has a $ that also matches before a final newline
}

// width bounds the number of characters that something matches.
type width struct{ min, max int }

// piece is a rewritten part of a pattern.
type piece struct {
	source   string
	width    width
	anchor   bool // it matches a place, and may not be repeated
	repeated bool
}

// scanner reads a pattern or a replacement. The first error sticks, and ends the input.
type scanner struct {
	input []rune
	at    int
	err   error
}

const endOfInput = -1

func (s *scanner) peek() rune {
	if s.err != nil || s.at >= len(s.input) {
		return endOfInput
	}
	return s.input[s.at]
}

func (s *scanner) next() rune {
	r := s.peek()
	if r != endOfInput {
		s.at++
	}
	return r
}

func (s *scanner) accept(r rune) bool {
	found := s.peek() == r
	if found {
		s.at++
	}
	return found
}

func (s *scanner) takeWhile(limit int, holds func(rune) bool) string {
	start := s.at
	for s.at-start < limit && s.peek() != endOfInput && holds(s.peek()) {
		s.at++
	}
	return string(s.input[start:s.at])
}

// takeUntil reads up to and including a closing character, and returns what precedes it.
func (s *scanner) takeUntil(closer rune) string {
	text := s.takeWhile(unbounded, func(r rune) bool { return r != closer })
	if !s.accept(closer) {
		s.fail("%q is missing", closer)
	}
	return text
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("at character %d: %s", s.at, fmt.Sprintf(format, args...))
	}
}

type translator struct {
	scanner
	shape
	target      dialect
	flags       Flags
	depth       int
	closed      map[int]width // the groups read so far
	highestUsed int           // the highest group that a condition names
}

func translate(pattern string, flags Flags, target dialect) (string, shape, error) {
	t := translator{scanner: scanner{input: []rune(pattern)}, target: target, flags: flags}
	t.names, t.closed = map[string]int{}, map[int]width{}
	branches := t.branches()
	if t.accept(')') {
		t.fail("')' closes nothing")
	}
	if t.highestUsed > t.groups {
		t.fail("there is no group %d", t.highestUsed)
	}
	if t.err != nil {
		return "", shape{}, fmt.Errorf("invalid regular expression %w", t.err)
	}
	all := either(branches)
	t.width = all.width
	t.anchored = len(branches) == 1 && strings.HasPrefix(all.source, `\A`)
	return all.source, t.shape, nil
}

func (t *translator) branches() []piece {
	branches := []piece{t.sequence(t.depth == 0)}
	for t.accept('|') {
		branches = append(branches, t.sequence(false))
	}
	return branches
}

func either(branches []piece) piece {
	sources, total := make([]string, len(branches)), branches[0].width
	for i, branch := range branches {
		sources[i] = branch.source
		total = width{min(total.min, branch.width.min), max(total.max, branch.width.max)}
	}
	return piece{source: strings.Join(sources, "|"), width: total}
}

// sequence reads up to the next | or ). Only the opening of a pattern may set flags for all of it.
func (t *translator) sequence(opening bool) piece {
	var pieces []piece
	for r := t.peek(); r != endOfInput && r != '|' && r != ')'; r = t.peek() {
		if t.skipComment() {
			continue
		}
		if low, high, ok := t.quantifier(); ok {
			t.repeatLast(pieces, low, high)
		} else if atom, ok := t.atom(opening && len(pieces) == 0); ok {
			pieces = append(pieces, atom)
		}
	}
	var source strings.Builder
	var total width
	for _, p := range pieces {
		source.WriteString(p.source)
		total = width{min(total.min+p.width.min, unbounded), min(total.max+p.width.max, unbounded)}
	}
	return piece{source: source.String(), width: total}
}

func (t *translator) skipComment() bool {
	switch r := t.peek(); {
	case t.flags&Verbose == 0:
		return false
	case r == '#':
		t.takeWhile(unbounded, func(r rune) bool { return r != '\n' })
		return true
	default:
		return strings.ContainsRune(" \t\n\r\v\f", r) && t.accept(r)
	}
}

func (t *translator) quantifier() (low, high int, ok bool) {
	start := t.at
	switch t.next() {
	case '*':
		return 0, unbounded, true
	case '+':
		return 1, unbounded, true
	case '?':
		return 0, 1, true
	case '{':
		first := t.takeWhile(unbounded, isDigit)
		second := first
		if t.accept(',') {
			second = t.takeWhile(unbounded, isDigit)
		}
		if t.at > start+1 && t.accept('}') {
			return t.count(first, 0), t.count(second, unbounded), true
		}
	}
	t.at = start
	return 0, 0, false
}

func (t *translator) count(digits string, ifEmpty int) int {
	if digits == "" {
		return ifEmpty
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		t.fail("the repeat count is too large")
	}
	return int(n)
}

func (t *translator) repeatLast(pieces []piece, low, high int) {
	switch {
	case len(pieces) == 0 || pieces[len(pieces)-1].anchor:
		t.fail("there is nothing to repeat")
		return
	case pieces[len(pieces)-1].repeated:
		t.fail("one repeat follows another")
	case low > high:
		t.fail("the least count is above the greatest")
	}
	last := &pieces[len(pieces)-1]
	if last.width.min == 0 && high > 1 {
		t.backtracks = true // the engines leave a loop that matched nothing in different ways
	}
	if high == unbounded {
		last.source += fmt.Sprintf("{%d,}", low)
	} else {
		last.source += fmt.Sprintf("{%d,%d}", low, high)
	}
	if t.accept('?') {
		last.source += "?"
	} else if t.accept('+') {
		last.source, t.backtracks = "(?>"+last.source+")", true
	}
	last.width = width{min(last.width.min*low, unbounded), min(last.width.max*high, unbounded)}
	last.repeated = true
}

// atom reports false for what leaves no trace, such as a comment.
func (t *translator) atom(opening bool) (piece, bool) {
	switch r := t.next(); r {
	case '(':
		return t.group(opening)
	case '[':
		return t.class(), true
	case '\\':
		return t.escape(), true
	case '.':
		if t.flags&DotAll != 0 {
			return t.oneOf(charset{}.negated()), true
		}
		return t.oneOf(single('\n').negated()), true
	case '^':
		if t.flags&Multiline != 0 {
			return anchor(`(?m:^)`), true
		}
		return anchor(`\A`), true
	case '$':
		if t.flags&Multiline != 0 {
			return anchor(`(?m:$)`), true
		}
		t.looseEnd = true
		return anchor(`$`), true
	default:
		return t.oneOf(t.cased(single(r))), true
	}
}

func anchor(source string) piece {
	return piece{source: source, anchor: true}
}

func (t *translator) oneOf(set charset) piece {
	highest := rune(unicode.MaxASCII)
	if t.target == forUnicode {
		highest = unicode.MaxRune
	}
	return piece{source: set.source(highest), width: width{1, 1}}
}

func (t *translator) cased(set charset) charset {
	if t.flags&IgnoreCase == 0 {
		return set
	}
	return set.folded(t.flags&ASCII != 0)
}
