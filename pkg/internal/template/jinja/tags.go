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

func tagOf(text string, kind tagKind) tag { return tag{unsafe.StringData(text), len(text), kind} }

func (s *Session) tagged(text string, kind tagKind, envelope value.Sealed) string {
	if text == "" {
		return text
	}
	if s.tags == nil {
		s.tags = map[tag]value.Sealed{}
	}
	text = strings.Clone(text)
	s.tags[tagOf(text, kind)] = envelope
	return text
}

// MarkEscaped returns text as Jinja's Markup: HTML that needs no more escaping.
func (s *Session) MarkEscaped(text string) string { return s.tagged(text, escaped, "") }

// IsEscaped reports whether v came from MarkEscaped.
func (s *Session) IsEscaped(v any) bool {
	if len(s.tags) == 0 {
		return false
	}
	text, _ := v.(string)
	_, ok := s.tags[tagOf(text, escaped)]
	return ok
}

// Envelope returns the inline vault value that v is. A Raw function gets the answer even if the
// value could not be opened.
func (s *Session) Envelope(v any) (value.Sealed, bool) {
	if undefined, ok := v.(*Undefined); ok {
		return undefined.envelope, undefined.envelope != ""
	}
	text, _ := v.(string)
	envelope, ok := s.tags[tagOf(text, unsealed)]
	return envelope, ok
}

// WasSealed reports whether v has an Envelope.
func (s *Session) WasSealed(v any) bool {
	_, ok := s.Envelope(v)
	return ok
}

func (s *Session) unseal(sealed value.Sealed) any {
	s.MarkSecret()
	text, err := "", errors.New("no vault password was given")
	if decrypt := s.engine.options.Decrypt; decrypt != nil {
		text, err = decrypt(sealed)
	}
	if err != nil {
		return &Undefined{cause: err, failed: true, envelope: sealed}
	}
	return s.tagged(text, unsealed, sealed)
}
