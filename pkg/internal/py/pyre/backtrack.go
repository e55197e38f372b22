package pyre

import (
	"errors"
	"slices"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
)

const (
	timeLimit = 2 * time.Second
	maxStack  = 1 << 24 // slots
)

// ErrTimeout says that a match needed too much time or memory.
var ErrTimeout = errors.New("a regular expression passed the limit of 2 s or 128 MB on backtracking")

type backtracker = regexp2.Regexp

func (re *Regexp) newBacktracker(target dialect, m mode) (*backtracker, error) {
	source, _, err := translate(re.pattern, re.flags, target)
	if err != nil {
		return nil, err
	}
	engine, err := regexp2.Compile(m.wrap(source), regexp2.OptionMaxBacktrackingStackSize(maxStack))
	if err != nil {
		return nil, errors.New("a regular expression uses a construct that is not supported")
	}
	engine.MatchTimeout = timeLimit
	return engine, nil
}

// subject is a text as the backtracking engine reads it.
type subject struct {
	runes   []rune
	offsets []int // of each rune and of the end, in bytes
	isASCII bool
}

func newSubject(text string) subject {
	offsets := make([]int, 0, len(text)+1)
	for offset := range text {
		offsets = append(offsets, offset)
	}
	return subject{[]rune(text), append(offsets, len(text)), pytext.IsASCII(text)}
}

// backtrack returns the spans of the first match at or after the byte offset from, or nil.
func (re *Regexp) backtrack(s subject, from int, m mode) ([]int, error) {
	build := re.backtracking[0][m]
	if !s.isASCII {
		build = re.backtracking[1][m]
	}
	engine, err := build()
	if err != nil {
		return nil, err
	}
	var spans []int
	from, _ = slices.BinarySearch(s.offsets, from)
	err = engine.FindRunesMatches(s.runes, from, func(found regexp2.MatchView) bool {
		spans = slices.Repeat([]int{-1}, 2*(re.shape.groups+1))
		for group := range re.shape.groups + 1 {
			if start, size, ok := found.GroupRange(group); ok {
				spans[2*group], spans[2*group+1] = s.offsets[start], s.offsets[start+size]
			}
		}
		return false
	})
	if err != nil {
		return nil, ErrTimeout // the engine's own message quotes the text
	}
	return spans, nil
}

func (re *Regexp) backtrackAll(text string, limit int) ([]Match, error) {
	var matches []Match
	s, deadline := newSubject(text), time.Now().Add(timeLimit)
	for from, m := 0, anywhere; len(matches) != limit; {
		spans, err := re.backtrack(s, from, m)
		if spans == nil {
			return matches, err
		}
		if time.Now().After(deadline) {
			return nil, ErrTimeout
		}
		matches = append(matches, Match{text, spans})
		from, m = spans[1], anywhere
		if spans[0] == spans[1] {
			m = advancing
		}
	}
	return matches, nil
}
