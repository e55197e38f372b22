package pyre

import (
	"strconv"
	"strings"
	"unicode"
)

// The letters that stand for a control character after a backslash, and those characters.
const (
	controlLetters = `abfnrtv\`
	controls       = "\a\b\f\n\r\t\v\\"
)

// escape reads what follows a backslash outside a class.
func (t *translator) escape() piece {
	switch r := t.peek(); {
	case t.accept('A'):
		return anchor(`\A`)
	case t.accept('Z') || t.accept('z'):
		return anchor(`\z`)
	case t.accept('b') || t.accept('B'):
		return t.boundary(r == 'b')
	case isDigit(r) && !t.atOctal():
		number, _ := strconv.Atoi(t.takeWhile(2, isDigit))
		return t.backReference(number)
	}
	if set, ok := t.category(); ok {
		return t.oneOf(set)
	}
	return t.oneOf(t.cased(single(t.escapedChar())))
}

func (t *translator) boundary(wanted bool) piece {
	if t.target != forUnicode {
		if wanted {
			return anchor(`\b`)
		}
		return anchor(`\B`)
	}
	template := `(?:(?<=W)(?=W)|(?<!W)(?!W))`
	if wanted {
		template = `(?:(?<=W)(?!W)|(?<!W)(?=W))`
	}
	return anchor(strings.ReplaceAll(template, "W", t.oneOf(category('w', t.flags&ASCII != 0)).source))
}

// category reads the letter of \d, \s, \w or their opposites.
func (t *translator) category() (charset, bool) {
	letter := t.peek()
	if !strings.ContainsRune("dswDSW", letter) {
		return nil, false
	}
	t.next()
	lower := unicode.ToLower(letter)
	// Only \s holds ASCII characters that its ASCII form lacks.
	set := category(lower, t.flags&ASCII != 0 || t.target != forUnicode && lower != 's')
	if letter != lower {
		set = set.negated()
	}
	return set, true
}

// atOctal reports whether the digits after a backslash are an octal code, and not a group's number.
func (s *scanner) atOctal() bool {
	rest := s.input[s.at:]
	return rest[0] == '0' || len(rest) >= 3 && isOctal(rest[0]) && isOctal(rest[1]) && isOctal(rest[2])
}

func (s *scanner) octal() rune {
	n, err := strconv.ParseUint(s.takeWhile(3, isOctal), 8, 8)
	if err != nil {
		s.fail(`an octal escape must be from \0 to \377`)
	}
	return rune(n)
}

func (t *translator) escapedChar() rune {
	if isDigit(t.peek()) {
		return t.octal()
	}
	r := t.next()
	if i := strings.IndexRune(controlLetters, r); i >= 0 {
		return rune(controls[i])
	}
	switch i := strings.IndexRune("xuU", r); {
	case i >= 0:
		return t.hex(2 << i)
	case r == 'N':
		t.fail(`\N{name} is not supported; write the character itself`)
	case r == endOfInput:
		t.fail("the pattern ends in a backslash")
	case isASCIILetter(r):
		t.fail(`\%c is not an escape`, r)
	}
	return r
}

func (t *translator) hex(size int) rune {
	digits := t.takeWhile(size, func(r rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, r) })
	n, _ := strconv.ParseUint(digits, 16, 32)
	if len(digits) != size || n > unicode.MaxRune {
		t.fail("want a character's number in %d hex digits", size)
		return 0
	}
	return rune(n)
}

// class reads what follows an opening bracket.
func (t *translator) class() piece {
	negate := t.accept('^')
	var chars, categories charset
	for first := true; t.err == nil && (first || !t.accept(']')); first = false {
		low, set := t.classMember()
		high := low
		if rest := t.input[t.at:]; len(rest) > 1 && rest[1] != ']' && t.accept('-') {
			var other charset
			if high, other = t.classMember(); set != nil || other != nil || high < low {
				t.fail("a range must run from a character up to another")
			}
		}
		categories = append(categories, set...)
		if set == nil && t.err == nil {
			chars = append(chars, charRange{low, high})
		}
	}
	all := append(t.cased(chars), categories...)
	if negate {
		all = all.negated()
	}
	return t.oneOf(all)
}

// classMember reads one character, or else a category.
func (t *translator) classMember() (rune, charset) {
	r := t.next()
	if r == endOfInput {
		t.fail("']' is missing")
	}
	if r != '\\' {
		return r, nil
	}
	if set, ok := t.category(); ok {
		return 0, set
	}
	return t.escapedChar(), nil
}
