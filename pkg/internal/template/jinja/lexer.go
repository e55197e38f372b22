package jinja

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
)

type tokenKind uint8

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrint // {{
	tokenTag   // {%
	tokenEnd   // }} or %}
	tokenName
	tokenString
	tokenNumber
	tokenOperator
)

type token struct {
	kind   tokenKind
	text   string // as written, except for tokenText
	value  any    // of a string or a number
	line   int
	offset int
}

// opening is a kind of thing that interrupts a template's text.
type opening uint8

const (
	openPrint opening = iota
	openTag
	openComment
	openLineTag
	openLineComment
	openings
)

type lexer struct {
	Syntax
	source  string
	dialect dialect
	offset  int
	line    int
	tokens  []token
	next    [openings]int // where each opening was last found, so that the scan stays linear
}

func newLexer(source string, syntax Syntax, dialect dialect, line int) *lexer {
	if strings.Contains(source, "\r") {
		source = pytext.UniversalNewlines(source)
	}
	if !syntax.KeepTrailingNewline {
		source = strings.TrimSuffix(source, "\n")
	}
	l := &lexer{Syntax: syntax, source: source, dialect: dialect, line: line, tokens: make([]token, 0, min(len(source)/3+2, 256))}
	for kind := range l.next {
		l.next[kind] = -1
	}
	return l
}

// run splits the source into tokens. After an error, line is where it is.
func (l *lexer) run() (err error) {
	if l.dialect == inExpression || l.dialect == inCondition {
		err = l.lexCode(func() bool { return l.rest() == "" }, false)
	}
	for err == nil && l.rest() != "" {
		err = l.lexTextAndTag()
	}
	l.emit(tokenEOF, 0, nil)
	return err
}

func (l *lexer) rest() string { return l.source[l.offset:] }

func (l *lexer) advance(n int) {
	l.line += strings.Count(l.rest()[:n], "\n")
	l.offset += n
}

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.advance(len(prefix))
	}
	return found
}

func (l *lexer) skipSpace() {
	l.advance(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), pytext.IsSpace)))
}

func (l *lexer) emit(kind tokenKind, length int, v any) {
	l.tokens = append(l.tokens, token{kind, l.rest()[:length], v, l.line, l.offset})
	l.advance(length)
}

func (l *lexer) mark(kind opening) string {
	return [openings]string{l.VariableStart, l.BlockStart, l.CommentStart, l.LineStatement, l.LineComment}[kind]
}

// nextOpening returns the first opening in the rest of the source; at a tie, the longest.
func (l *lexer) nextOpening() (first opening, at int) {
	at = len(l.source)
	for kind := range openings {
		if l.next[kind] < l.offset {
			l.next[kind] = l.find(kind)
		}
		if found := l.next[kind]; found < at || found == at && len(l.mark(kind)) > len(l.mark(first)) {
			first, at = kind, found
		}
	}
	return first, at
}

func (l *lexer) find(kind opening) int {
	mark := l.mark(kind)
	for from := l.offset; mark != ""; {
		i := strings.Index(l.source[from:], mark)
		if i < 0 {
			break
		}
		from += i
		if kind != openLineTag || l.startsLine(from) {
			return from
		}
		from++
	}
	return len(l.source)
}

func isBlank(r rune) bool { return r != '\n' && pytext.IsSpace(r) }

// startsLine reports whether only blanks that have not been consumed precede a position on its line.
func (l *lexer) startsLine(position int) bool {
	start := l.offset + len(strings.TrimRightFunc(l.source[l.offset:position], isBlank))
	return start == 0 || l.source[start-1] == '\n'
}

func (l *lexer) lexTextAndTag() error {
	kind, at := l.nextOpening()
	if at == len(l.source) {
		l.emitText(l.rest(), at)
		return nil
	}
	l.lexTextBefore(kind, at)
	switch kind {
	case openComment:
		return l.lexComment()
	case openLineComment:
		comment, _, _ := strings.Cut(l.rest(), "\n")
		l.advance(len(comment))
		return nil
	case openLineTag:
		l.emit(tokenTag, 0, nil)
		return l.lexCode(l.skipLineEnd, false)
	case openPrint:
		l.emit(tokenPrint, 0, nil)
		return l.lexCode(l.skipPrintEnd, l.dialect == inVariable)
	}
	if l.skipRawStart() {
		return l.lexRaw()
	}
	l.emit(tokenTag, 0, nil)
	return l.lexCode(func() bool { return l.skipBlockEnd(l.BlockEnd) }, false)
}

// lexTextBefore emits the text up to an opening, less the space that it strips, and skips the opening.
func (l *lexer) lexTextBefore(kind opening, at int) {
	text, after := l.source[l.offset:at], at+len(l.mark(kind))
	switch {
	case strings.HasPrefix(l.source[after:], "-"):
		text, after = strings.TrimRightFunc(text, pytext.IsSpace), after+1
	case strings.HasPrefix(l.source[after:], "+"):
		after++
	case kind >= openLineTag, kind != openPrint && l.LstripBlocks && l.startsLine(at):
		text = strings.TrimRightFunc(text, isBlank)
	}
	l.emitText(text, after)
}

func (l *lexer) emitText(text string, resume int) {
	if text != "" {
		l.tokens = append(l.tokens, token{kind: tokenText, text: l.withNewlines(text), line: l.line, offset: l.offset})
	}
	l.advance(resume - l.offset)
}

func (l *lexer) withNewlines(text string) string {
	return strings.ReplaceAll(text, "\n", l.NewlineSequence)
}

// skipStrippingEnd skips a closing delimiter that has a minus sign, and the space after it.
func (l *lexer) skipStrippingEnd(mark string) bool {
	if !strings.HasPrefix(l.rest(), "-") || !strings.HasPrefix(l.rest()[1:], mark) {
		return false
	}
	l.advance(1 + len(mark))
	l.skipSpace()
	return true
}

func (l *lexer) skipPrintEnd() bool {
	return l.skipStrippingEnd(l.VariableEnd) || l.skip(l.VariableEnd)
}

func (l *lexer) skipBlockEnd(mark string) bool {
	if l.skipStrippingEnd(mark) || strings.HasPrefix(l.rest(), "+") && l.skip("+"+mark) {
		return true
	}
	found := l.skip(mark)
	if found && l.TrimBlocks {
		l.skip("\n")
	}
	return found
}

// skipLineEnd ends a line statement, and takes any blank lines after it.
func (l *lexer) skipLineEnd() bool {
	space := l.rest()[:len(l.rest())-len(strings.TrimLeftFunc(l.rest(), pytext.IsSpace))]
	if space == l.rest() {
		return l.skip(space)
	}
	through := strings.LastIndexByte(space, '\n') + 1
	l.advance(through)
	return through > 0
}

func (l *lexer) lexComment() error {
	end := strings.Index(l.rest(), l.CommentEnd)
	if end < 0 {
		return fmt.Errorf("comment is not closed with %s", l.CommentEnd)
	}
	if end > 0 && strings.ContainsAny(l.rest()[end-1:end], "+-") {
		end--
	}
	l.advance(end)
	l.skipBlockEnd(l.CommentEnd)
	return nil
}

// skipWord skips a tag's only word and, with skipEnd, its end; or else nothing at all.
func (l *lexer) skipWord(word string, skipEnd func() bool) bool {
	offset, line := l.offset, l.line
	l.skipSpace()
	if l.skip(word) {
		l.skipSpace()
		if skipEnd() {
			return true
		}
	}
	l.offset, l.line = offset, line
	return false
}

func (l *lexer) skipRawStart() bool {
	return l.skipWord("raw", func() bool { return l.skipStrippingEnd(l.BlockEnd) || l.skip(l.BlockEnd) })
}

func (l *lexer) lexRaw() error {
	for at := l.offset; ; at++ {
		i := strings.Index(l.source[at:], l.BlockStart)
		if i < 0 {
			return errors.New("raw is not closed with endraw")
		}
		at += i
		ahead := lexer{Syntax: l.Syntax, source: l.source, offset: at + len(l.BlockStart)}
		_ = ahead.skip("-") || ahead.skip("+")
		if ahead.skipWord("endraw", func() bool { return ahead.skipBlockEnd(l.BlockEnd) }) {
			l.lexTextBefore(openTag, at)
			l.advance(ahead.offset - l.offset)
			return nil
		}
	}
}

// lexCode emits the tokens inside a tag, up to where skipEnd finds its end outside all brackets.
func (l *lexer) lexCode(skipEnd func() bool, literalBackslashes bool) error {
	line, brackets := l.line, 0
	for {
		if end := (token{kind: tokenEnd, line: l.line, offset: l.offset}); brackets <= 0 && skipEnd() {
			l.tokens = append(l.tokens, end)
			return nil
		}
		if l.rest() == "" {
			l.line = line
			return errors.New("a tag or a bracket is not closed")
		}
		var err error
		switch r, _ := utf8.DecodeRuneInString(l.rest()); {
		case pytext.IsSpace(r):
			l.skipSpace()
		case r == '\'' || r == '"':
			err = l.lexString(literalBackslashes)
		case isDigit(r):
			err = l.lexNumber()
		case r == '_' || unicode.IsLetter(r):
			l.emit(tokenName, len(l.rest())-len(strings.TrimLeftFunc(l.rest(), isNamePart)), nil)
		default:
			brackets += strings.Count("([{", string(r)) - strings.Count(")]}", string(r))
			err = l.lexOperator(r)
		}
		if err != nil {
			return err
		}
	}
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isNamePart(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func (l *lexer) lexOperator(first rune) error {
	switch l.rest()[:min(2, len(l.rest()))] {
	case "//", "**", "==", "!=", ">=", "<=":
		l.emit(tokenOperator, 2, nil)
		return nil
	}
	if !strings.ContainsRune("+-/*%~[](){}><=.:|,;", first) {
		return fmt.Errorf("unexpected character %q", first)
	}
	l.emit(tokenOperator, 1, nil)
	return nil
}
