// Package diag gives errors the place and the hint that every program prints the same way:
//
//	program: file:line: cause
//	hint: what to do next
//
// A cause is lower case, has no full stop, and never quotes a secret.
package diag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Place is where something was written. Line is 0 when only the file is known.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns a new error at the place.
func (p Place) Errorf(format string, args ...any) error {
	return p.Wrap(fmt.Errorf(format, args...))
}

// Wrap puts err at the place. It returns err itself if that is nil or the place is unknown.
func (p Place) Wrap(err error) error {
	if err == nil || p.File == "" {
		return err
	}
	return &placed{p, err}
}

// WrapUnplaced is [Place.Wrap] for an error that may have a place already, which it then keeps.
func (p Place) WrapUnplaced(err error) error {
	if _, has := PlaceOf(err); has {
		return err
	}
	return p.Wrap(err)
}

// PlaceOf returns the outermost place of an error.
func PlaceOf(err error) (Place, bool) {
	if found, ok := errors.AsType[*placed](err); ok {
		return found.place, true
	}
	return Place{}, false
}

// Cause returns what follows the outermost place of an error.
func Cause(err error) error {
	if found, ok := errors.AsType[*placed](err); ok {
		return found.cause
	}
	return err
}

// Split returns the outermost place of an error, and its message without that place. Unlike
// [Cause], it keeps what callers have put before the place.
func Split(err error) (Place, string) {
	message := err.Error()
	found, ok := errors.AsType[*placed](err)
	if !ok {
		return Place{}, message
	}
	// fmt.Errorf keeps only the finished text of what it wraps.
	if at := strings.LastIndex(message, found.Error()); at >= 0 {
		message = message[:at] + found.cause.Error() + message[at+len(found.Error()):]
	}
	return found.place, message
}

type placed struct {
	place Place
	cause error
}

func (e *placed) Error() string { return e.place.String() + ": " + e.cause.Error() }
func (e *placed) Unwrap() error { return e.cause }

// WithHint attaches a likely fix to err. It returns err itself if that is nil or the hint is empty.
func WithHint(err error, hint string) error {
	if err == nil || hint == "" {
		return err
	}
	return &hinted{err, hint}
}

// Hint returns the outermost hint of an error, or "".
func Hint(err error) string {
	if found, ok := errors.AsType[*hinted](err); ok {
		return found.hint
	}
	return ""
}

type hinted struct {
	error
	hint string
}

func (e *hinted) Unwrap() error { return e.error }

// IsAny is [errors.Is] for several targets.
func IsAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
