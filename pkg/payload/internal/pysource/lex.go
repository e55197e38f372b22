package pysource

import "strings"

type kind uint8

const (
	word    kind = iota // a name, a keyword or a number
	text                // a string that is a constant
	fstring             // a string that holds code
	mark                // one byte of punctuation
)

type token struct {
	kind       kind
	source     string
	start, end int
}

// lexer cuts source into logical lines. It does not judge: Python will, on the host.
type lexer struct {
	source   string
	at       int
	comments []edit
}

// logicalLine returns the tokens of the next line that has any, or none at the end of the source.
func (l *lexer) logicalLine(tokens []token) []token {
	for depth := 0; l.at < len(l.source); {
		switch c := l.source[l.at]; c {
		case '\n':
			l.at++
			if depth <= 0 && len(tokens) > 0 {
				return tokens
			}
		case ' ', '\t', '\r', '\f':
			l.at++
		case '\\':
			l.skipLine()
		case '#':
			start := l.at
			l.skipComment()
			l.comments = append(l.comments, edit{start: len(strings.TrimRight(l.source[:start], " \t")), end: l.at})
		default:
			switch c {
			case '(', '[', '{':
				depth++
			case ')', ']', '}':
				depth--
			}
			tokens = append(tokens, l.token())
		}
	}
	return tokens
}

func (l *lexer) token() token {
	start, kind := l.at, word
	for l.at < len(l.source) && isWordByte(l.source[l.at]) {
		l.at++
	}
	prefix := l.source[start:l.at]
	switch {
	case l.at < len(l.source) && isQuote(l.source[l.at]) && len(prefix) <= 2 && strings.Trim(prefix, "rbuftRBUFT") == "":
		kind = text
		if strings.ContainsAny(prefix, "ftFT") {
			kind = fstring
		}
		l.skipString(kind == fstring)
	case prefix == "":
		l.at++
		kind = mark
	}
	return token{kind, l.source[start:l.at], start, l.at}
}

func (l *lexer) skipString(holdsCode bool) {
	quote := l.source[l.at : l.at+1]
	if rest := l.source[l.at:]; len(rest) >= 3 && rest[1] == rest[0] && rest[2] == rest[0] {
		quote = rest[:3]
	}
	l.at += len(quote)
	for l.at < len(l.source) {
		rest := l.source[l.at:]
		switch {
		case rest[0] == quote[0] && strings.HasPrefix(rest, quote):
			l.at += len(quote)
			return
		case rest[0] == '\\' && len(rest) > 1 && (!holdsCode || rest[1] != '{'), holdsCode && strings.HasPrefix(rest, "{{"):
			l.at += 2
		case holdsCode && rest[0] == '{':
			l.skipField()
		default:
			l.at++
		}
	}
}

// skipField passes a {...} in an f-string, which since Python 3.12 may hold any quotes.
func (l *lexer) skipField() {
	depth, inFormat := 0, false
	for l.at < len(l.source) {
		c := l.source[l.at]
		switch {
		case !inFormat && isQuote(c):
			l.skipString(false)
			continue
		case c == '{', !inFormat && (c == '(' || c == '['):
			depth++
		case c == '}', !inFormat && (c == ')' || c == ']'):
			depth--
		case c == ':' && depth == 1:
			inFormat = true
		}
		l.at++
		if depth == 0 {
			return
		}
	}
}

func (l *lexer) skipComment() {
	for l.at < len(l.source) && l.source[l.at] != '\n' && l.source[l.at] != '\r' {
		l.at++
	}
}

func (l *lexer) skipLine() {
	_, rest, _ := strings.Cut(l.source[l.at:], "\n")
	l.at = len(l.source) - len(rest)
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
