package pyre

import (
	"strconv"
	"strings"
	"unicode"
)

// group reads what follows an opening parenthesis.
func (t *translator) group(opening bool) (piece, bool) {
	if !t.accept('?') {
		return t.capture(), true
	}
	switch r := t.peek(); {
	case t.accept(':'):
		return t.enclosed("(?:"), true
	case t.accept('P'):
		return t.named(), true
	case t.accept('#'):
		t.takeUntil(')')
		return piece{}, false
	case t.accept('>'):
		t.backtracks = true
		return t.enclosed("(?>"), true
	case t.accept('=') || t.accept('!'):
		t.backtracks = true
		return piece{source: t.enclosed("(?" + string(r)).source}, true
	case t.accept('<'):
		return t.lookBehind(), true
	case t.accept('('):
		return t.conditional(), true
	}
	return t.flagGroup(opening)
}

// body reads alternatives up to and including the closing parenthesis.
func (t *translator) body() []piece {
	t.depth++
	if t.depth > maxNesting {
		t.fail("groups are nested more than %d deep", maxNesting)
	}
	branches := t.branches()
	t.depth--
	if !t.accept(')') {
		t.fail("')' is missing")
	}
	return branches
}

func (t *translator) enclosed(opener string) piece {
	inner := either(t.body())
	inner.source = opener + inner.source + ")"
	return inner
}

func (t *translator) capture() piece {
	t.groups++
	number := t.groups
	inner := t.enclosed("(")
	t.closed[number] = inner.width
	return inner
}

func (t *translator) named() piece {
	if t.accept('=') {
		return t.backReference(t.groupNamed(t.takeUntil(')')))
	}
	if !t.accept('<') {
		t.fail("want '<' or '=' after (?P")
	}
	name := t.takeUntil('>')
	if _, taken := t.names[name]; taken || !isIdentifier(name) {
		t.fail("a group's name must be an identifier that no other group has")
	}
	t.names[name] = t.groups + 1
	return t.capture()
}

func isIdentifier(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != ""
}

func (t *translator) groupNamed(name string) int {
	number, ok := t.names[name]
	if !ok {
		t.fail("no group has that name")
	}
	return number
}

func (t *translator) backReference(number int) piece {
	size, ok := t.closed[number]
	if !ok {
		t.fail("no group %d ends before this reference to it", number)
	}
	t.backtracks = true
	opener := `(?:\`
	if t.flags&IgnoreCase != 0 {
		opener = `(?i:\`
	}
	return piece{source: opener + strconv.Itoa(number) + ")", width: size}
}

func (t *translator) lookBehind() piece {
	kind := t.next()
	if kind != '=' && kind != '!' {
		t.fail("want '=' or '!' after (?<; a named group is written (?P<name>...)")
	}
	t.backtracks = true
	inner := t.enclosed("(?<" + string(kind))
	if inner.width.min != inner.width.max {
		t.fail("a look-behind must have a fixed width")
	}
	return piece{source: inner.source}
}

func (t *translator) conditional() piece {
	name := t.takeUntil(')')
	number, err := strconv.Atoi(name)
	if err != nil || number < 1 {
		number = t.groupNamed(name)
	}
	t.highestUsed, t.backtracks = max(t.highestUsed, number), true
	branches := t.body()
	if len(branches) > 2 {
		t.fail("a condition has more than two branches")
	}
	both := either(append(branches, piece{})[:2])
	both.source = "(?(" + strconv.Itoa(number) + ")" + both.source + ")"
	return both
}

func (t *translator) flagGroup(opening bool) (piece, bool) {
	outer := t.flags
	start := t.at
	t.flagLetters(true)
	if t.at > start && t.accept(')') {
		if !opening {
			t.fail("flags for the whole pattern must come first")
		}
		return piece{}, false
	}
	if t.accept('-') && t.flagLetters(false) == 0 || !t.accept(':') {
		t.fail("unknown construct after (?")
	}
	inner := t.enclosed("(?:")
	t.flags = outer
	return inner, true
}

// flagLetters switches flags on or off, and returns how many it read.
func (t *translator) flagLetters(on bool) int {
	const inFlagOrder = "imsxa"
	letters := t.takeWhile(unbounded, func(r rune) bool {
		return strings.ContainsRune("imsx", r) || on && (r == 'a' || r == 'u')
	})
	for _, letter := range letters {
		switch {
		case letter == 'u':
			t.flags &^= ASCII
		case on:
			t.flags |= 1 << strings.IndexRune(inFlagOrder, letter)
		default:
			t.flags &^= 1 << strings.IndexRune(inFlagOrder, letter)
		}
	}
	return len(letters)
}
