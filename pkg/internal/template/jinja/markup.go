package jinja

import (
	"html"
	"strings"
	"unsafe"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Escaped text is Jinja's Markup, which escape, safe and tojson give. It escapes any other text
// that an operator or a method puts into it, and the result is escaped text again.

// textID tells one string from any other with the same text, so that escaped text can be a string
// to all the code that has no interest in it.
type textID struct {
	start  *byte
	length int
}

func idOf(text string) textID { return textID{unsafe.StringData(text), len(text)} }

// MarkEscaped returns text as Jinja's Markup: HTML that needs no more escaping.
func (s *Session) MarkEscaped(text string) string {
	if text == "" {
		return text
	}
	text = strings.Clone(text)
	s.escaped[idOf(text)] = true
	return text
}

// IsEscaped reports whether v came from MarkEscaped.
func (s *Session) IsEscaped(v any) bool {
	text, _ := v.(string)
	return len(s.escaped) > 0 && s.escaped[idOf(text)]
}

// Escape returns v as HTML, unless it is that already. Go escapes the same five characters as
// Jinja, with the same entities.
func (s *Session) Escape(v any) string {
	if s.IsEscaped(v) {
		return value.Str(v)
	}
	return html.EscapeString(value.Str(v))
}

// operateEscaped applies an operator of which an operand is escaped text.
func (s *Session) operateEscaped(op string, a, b any) (result any, ok bool, err error) {
	_, textA := a.(string)
	_, textB := b.(string)
	switch {
	case op == "+" && textA && textB:
		a, b = s.Escape(a), s.Escape(b)
	case op == "%" && !s.IsEscaped(a):
		return s.operateSequences(op, a, b)
	case op == "%":
		if b, err = s.force(b, forStr); err != nil {
			return nil, true, err
		}
		b = s.escapeTexts(b)
	}
	result, ok, err = s.operateSequences(op, a, b)
	return s.markText(result), ok, err
}

// callEscaped calls a method of escaped text.
func (s *Session) callEscaped(m *boundMethod, args arguments) (any, error) {
	first, inserts := map[string]int{"format": 0, "format_map": 0, "join": 0, "replace": 1, "center": 1, "ljust": 1, "rjust": 1}[m.name]
	for i := first; inserts && i < len(args.values); i++ {
		plain, err := s.Force(args.values[i])
		if err != nil {
			return undefinedAsValue(nil, err)
		}
		args.values[i] = s.escapeTexts(plain)
	}
	result, err := s.invoke(m.function, m.receiver, args)
	return s.markText(result), err
}

func (s *Session) escapeTexts(plain any) any {
	return value.MapLeaves(plain, func(leaf any) any {
		if _, isText := leaf.(string); isText {
			return s.Escape(leaf)
		}
		return leaf
	})
}

func (s *Session) markText(v any) any {
	if text, isText := v.(string); isText {
		return s.MarkEscaped(text)
	}
	return v
}
