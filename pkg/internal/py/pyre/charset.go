package pyre

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// charset is a set of characters, as ranges that may overlap.
type charset []charRange

type charRange struct{ low, high rune }

func single(r rune) charset {
	return charset{{r, r}}
}

// category returns the set that \d, \s or \w stands for.
func category(letter rune, ascii bool) charset {
	switch {
	case letter == 'd' && ascii:
		return charset{{'0', '9'}}
	case letter == 'd':
		return fromTables(unicode.Nd)
	case letter == 'w' && ascii:
		return charset{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}
	case letter == 'w':
		return append(fromTables(unicode.L, unicode.N), charRange{'_', '_'})
	case ascii:
		return charset{{'\t', '\r'}, {' ', ' '}}
	}
	return append(fromTables(unicode.White_Space), charRange{0x1c, 0x1f})
}

func fromTables(tables ...*unicode.RangeTable) (set charset) {
	add := func(low, high, stride rune) {
		if stride == 1 {
			set = append(set, charRange{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			set = append(set, charRange{r, r})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return set
}

// merged returns the set as sorted ranges that do not touch.
func (s charset) merged() (merged charset) {
	slices.SortFunc(s, func(a, b charRange) int { return cmp.Compare(a.low, b.low) })
	for _, r := range s {
		if last := len(merged) - 1; last >= 0 && r.low <= merged[last].high+1 {
			merged[last].high = max(merged[last].high, r.high)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s charset) negated() (rest charset) {
	next := rune(0)
	for _, r := range s.merged() {
		if r.low > next {
			rest = append(rest, charRange{next, r.low - 1})
		}
		next = r.high + 1
	}
	if next <= unicode.MaxRune {
		rest = append(rest, charRange{next, unicode.MaxRune})
	}
	return rest
}

// folded adds the other cases of each letter.
func (s charset) folded(ascii bool) charset {
	last := rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
	if ascii {
		last = unicode.MaxASCII
	}
	const everyI = "Iiİı" // one letter to Python, though not to Unicode's folding
	for _, span := range s {
		for r := span.low; r <= min(span.high, last); r++ {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				if other <= last && (other < span.low || other > span.high) {
					s = append(s, charRange{other, other})
				}
			}
			if !ascii && strings.ContainsRune(everyI, r) {
				for _, other := range everyI {
					s = append(s, charRange{other, other})
				}
			}
		}
	}
	return s
}

// source spells the set for either engine, leaving out characters past highest.
func (s charset) source(highest rune) string {
	var out strings.Builder
	for _, r := range s.merged() {
		if r.low <= highest {
			fmt.Fprintf(&out, `\x{%X}-\x{%X}`, r.low, min(r.high, highest))
		}
	}
	// Only a set cut to ASCII, or written to match nothing, is empty.
	return "[" + cmp.Or(out.String(), `\x{10FFFF}`) + "]"
}

func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isDigit(r rune) bool       { return '0' <= r && r <= '9' }
func isOctal(r rune) bool       { return '0' <= r && r <= '7' }
