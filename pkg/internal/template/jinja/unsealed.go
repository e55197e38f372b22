package jinja

import (
	"errors"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Unsealed is an inline vault value that has been opened, and has only been moved about since.
// It differs from its text only to to_yaml, which writes the envelope, and to vault_encrypted.
//
// Like a deferred element, it is held by containers, locals and variables, and is a string to
// whatever looks at it: Resolve, Force and evalResolved all give its Text. The code that only
// moves a value uses Carry and an expression's eval instead.
type Unsealed struct {
	Text     string
	Envelope value.Sealed
}

// TypeName implements value.Object.
func (u Unsealed) TypeName() string { return "str" }

// Repr implements value.Object.
func (u Unsealed) Repr() string   { return value.Repr(u.Text) }
func (u Unsealed) String() string { return u.Text }

// SealUse says what a Function does with the Unsealed values in its input and arguments.
type SealUse uint8

const (
	// DropsSeals is for a function that computes text. It gets strings.
	DropsSeals SealUse = iota
	// RestoresSeals is for one that looks at text but only rearranges it. It gets strings, and each
	// string in its result that equals one of the vault values is that value again.
	RestoresSeals
	// KeepsSeals is for one that is written to get Unsealed values as they are.
	KeepsSeals
)

// Envelope returns the inline vault value that v is, even if that could not be opened.
func Envelope(v any) (value.Sealed, bool) {
	if undefined, ok := v.(*Undefined); ok {
		return undefined.envelope, undefined.envelope != ""
	}
	unsealed, ok := v.(Unsealed)
	return unsealed.Envelope, ok
}

// Plain returns finished data with text in place of each Unsealed. It shares all that has none.
func Plain(data any) any {
	plain, _ := replaceLeaves(data, textOf)
	return plain
}

func textOf(v any) (text any, wasSealed bool) {
	if unsealed, ok := v.(Unsealed); ok {
		return unsealed.Text, true
	}
	return v, false
}

func replaceLeaves(v any, replace func(leaf any) (any, bool)) (any, bool) {
	if !pyvalue.IsContainer(v) {
		return replace(v)
	}
	replaced, changed, _ := mapElements(v, func(element any) (any, bool, error) {
		replaced, changed := replaceLeaves(element, replace)
		return replaced, changed, nil
	})
	return replaced, changed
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
	return Unsealed{text, sealed}
}

// sealLog has, by their text, the vault values that the running function has looked at.
type sealLog struct {
	wanted  bool // the function restores seals
	dropped map[string]Unsealed
}

// dropSeal is textOf, and keeps the vault value for a function that restores seals.
func (s *Session) dropSeal(v any) (text any, wasSealed bool) {
	if unsealed, ok := v.(Unsealed); ok && s.seals.wanted {
		if s.seals.dropped == nil {
			s.seals.dropped = map[string]Unsealed{}
		}
		s.seals.dropped[unsealed.Text] = unsealed
	}
	return textOf(v)
}

// asText is dropSeal for the result of a call.
func (s *Session) asText(v any, err error) (any, error) {
	v, _ = s.dropSeal(v)
	return v, err
}

// restoreSeals turns the strings of v that came from the dropped values back into those.
func (s *Session) restoreSeals(v any, dropped map[string]Unsealed, depth int) (any, bool, error) {
	if text, ok := v.(string); ok {
		if unsealed, ok := dropped[text]; ok {
			return unsealed, true, nil
		}
	}
	if !pyvalue.IsContainer(v) {
		return v, false, nil
	}
	size, _ := Len(v)
	if err := errors.Join(checkNesting(depth), s.Spend(size)); err != nil {
		return nil, false, err
	}
	return mapElements(v, func(element any) (any, bool, error) { return s.restoreSeals(element, dropped, depth+1) })
}
