package pyre

import (
	"fmt"
	"strconv"
	"strings"
)

// replacementPart is literal text, followed by a group unless that is noGroup.
type replacementPart struct {
	text  string
	group int
}

const noGroup = -1

// Replace is re.subn: it replaces the first count matches, or all of them if count is 0.
// It fails rather than build a result of more than maxSize bytes.
func (re *Regexp) Replace(text, replacement string, count, maxSize int) (result string, replaced int, err error) {
	parts, err := re.parseReplacement(replacement)
	if err != nil || count < 0 {
		return text, 0, err
	}
	matches, err := re.FindAll(text, count)
	if err != nil || len(matches) == 0 {
		return text, 0, err
	}
	var out strings.Builder
	copied := 0
	for i := range matches {
		start, end := matches[i].Span(0)
		out.WriteString(text[copied:start])
		copied = end
		for _, part := range parts {
			out.WriteString(part.text)
			if part.group != noGroup {
				group, _ := matches[i].Group(part.group)
				out.WriteString(group)
			}
			if out.Len() > maxSize {
				return "", 0, fmt.Errorf("the text after replacing would pass the limit of %d bytes", maxSize)
			}
		}
	}
	out.WriteString(text[copied:])
	return out.String(), len(matches), nil
}

func (re *Regexp) parseReplacement(replacement string) ([]replacementPart, error) {
	if !strings.Contains(replacement, `\`) { // unlike the scanner, this keeps bytes that are not UTF-8
		return []replacementPart{{replacement, noGroup}}, nil
	}
	var parts []replacementPart
	s := scanner{input: []rune(replacement)}
	for s.peek() != endOfInput {
		part := replacementPart{s.takeWhile(unbounded, func(r rune) bool { return r != '\\' }), noGroup}
		if s.accept('\\') {
			escaped := re.replacementEscape(&s)
			part = replacementPart{part.text + escaped.text, escaped.group}
		}
		if part.group > re.shape.groups {
			s.fail("the pattern has no group %d", part.group)
		}
		parts = append(parts, part)
	}
	if s.err != nil {
		return nil, fmt.Errorf("invalid replacement %w", s.err)
	}
	return parts, nil
}

func (re *Regexp) replacementEscape(s *scanner) replacementPart {
	if isDigit(s.peek()) {
		if s.atOctal() {
			return replacementPart{string(s.octal()), noGroup}
		}
		group, _ := strconv.Atoi(s.takeWhile(2, isDigit))
		return replacementPart{group: group}
	}
	r := s.next()
	switch i := strings.IndexRune(controlLetters, r); {
	case i >= 0:
		return replacementPart{controls[i : i+1], noGroup}
	case r == 'g' && s.accept('<'):
		name := s.takeUntil('>')
		if number, err := strconv.ParseUint(name, 10, 31); err == nil {
			return replacementPart{group: int(number)}
		}
		group, ok := re.GroupIndex(name)
		if !ok {
			s.fail("the pattern has no group of that name")
		}
		return replacementPart{group: group}
	case r == endOfInput:
		s.fail("it ends in a backslash")
	case isASCIILetter(r):
		s.fail(`\%c is not an escape`, r)
	}
	return replacementPart{`\` + string(r), noGroup}
}
