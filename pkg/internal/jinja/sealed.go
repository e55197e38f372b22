package jinja

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// unseal opens an inline vault value, and remembers the result by its identity.
func (s *Session) unseal(sealed value.Sealed) any {
	s.MarkSecret()
	text, err := "", errors.New("no vault password was given")
	if decrypt := s.engine.options.Decrypt; decrypt != nil {
		text, err = decrypt(sealed)
	}
	if err != nil {
		failure := Failed(err)
		failure.sealed = true
		return failure
	}
	if s.unsealed == nil {
		s.unsealed = map[*byte]int{}
	}
	text = strings.Clone(text)
	s.unsealed[unsafe.StringData(text)] = len(text)
	return text
}

// WasSealed reports whether v is an inline vault value itself, as opposed to equal text or something
// made from it. A Raw function gets the answer even if the value could not be opened.
func (s *Session) WasSealed(v any) bool {
	switch v := v.(type) {
	case *Undefined:
		return v.sealed
	case string:
		return v != "" && s.unsealed[unsafe.StringData(v)] == len(v)
	}
	return false
}
