package jinja

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// tag is something known about one particular string, and not about equal text or text made from
// it. Python says that with subclasses of str. Here the session knows the string by its address,
// so that all other code has only one kind of text to deal with.
type tag struct {
	start  *byte
	length int
	kind   tagKind
}

type tagKind uint8

const (
	unsealed tagKind = iota
	escaped
)

func (s *Session) tagged(text string, kind tagKind) string {
	if s.tags == nil {
		s.tags = map[tag]bool{}
	}
	text = strings.Clone(text)
	s.tags[tag{unsafe.StringData(text), len(text), kind}] = true
	return text
}

func (s *Session) hasTag(v any, kind tagKind) bool {
	text, _ := v.(string)
	return text != "" && s.tags[tag{unsafe.StringData(text), len(text), kind}]
}

// MarkEscaped returns text as Jinja's Markup: HTML that needs no more escaping.
func (s *Session) MarkEscaped(text string) string { return s.tagged(text, escaped) }

// IsEscaped reports whether v came from MarkEscaped.
func (s *Session) IsEscaped(v any) bool { return s.hasTag(v, escaped) }

// WasSealed reports whether v is an inline vault value itself. A Raw function gets the answer even
// if the value could not be opened.
func (s *Session) WasSealed(v any) bool {
	if undefined, ok := v.(*Undefined); ok {
		return undefined.sealed
	}
	return s.hasTag(v, unsealed)
}

func (s *Session) unseal(sealed value.Sealed) any {
	s.MarkSecret()
	text, err := "", errors.New("no vault password was given")
	if decrypt := s.engine.options.Decrypt; decrypt != nil {
		text, err = decrypt(sealed)
	}
	if err != nil {
		return &Undefined{cause: err, failed: true, sealed: true}
	}
	return s.tagged(text, unsealed)
}
