package jinja

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Kind is the class of an error.
type Kind uint8

// The kinds of error.
const (
	KindOther     Kind = iota
	KindUndefined      // a missing variable, attribute or item
	KindSyntax         // a bad template, or an unknown filter or test
	KindType           // Python would raise TypeError
	KindRecursion      // a cycle, or endless recursion
	KindLimit          // a stated limit on steps or size
	KindEffect         // a lookup was held back because of its side effects
	KindStopped        // the session's context ended
)

var errTooDeep = errors.New("variables, macros or includes are nested too deeply; is the recursion endless?")

// KindOf returns the class of an error from this package.
func KindOf(err error) Kind {
	if undefined, ok := errors.AsType[*Undefined](err); ok && undefined.Missing() {
		return KindUndefined
	}
	if classed, ok := errors.AsType[*kindError](err); ok {
		return classed.kind
	}
	if errors.Is(err, pyre.ErrTimeout) {
		return KindLimit
	}
	return KindOther
}

type kindError struct {
	kind Kind
	error
}

func (e *kindError) Unwrap() error { return e.error }

func errorf(kind Kind, format string, args ...any) error {
	return &kindError{kind, fmt.Errorf(format, args...)}
}

// TypeErrorf returns an error for a case in which Python raises TypeError.
func TypeErrorf(format string, args ...any) error {
	return errorf(KindType, format, args...)
}

// isFatal reports whether an error ends the whole evaluation, and not just one leaf of it.
func isFatal(err error) bool {
	kind := KindOf(err)
	return kind == KindLimit || kind == KindStopped || errors.Is(err, errTooDeep)
}

// Undefined stands for a value that is missing or that failed to render. It travels as a value
// until something needs to look at it, and is then the error.
type Undefined struct {
	subject  string // the source text of the expression, if known
	owner    string // the type of the container that lacked key
	inEmpty  bool   // key is an index into an empty container, which Ansible words differently
	key      any
	cause    error // replaces the above once the error has its place
	failed   bool
	envelope value.Sealed // if it is an inline vault value that could not be opened
}

// Undefinedf returns a missing value with its own explanation.
func Undefinedf(format string, args ...any) *Undefined {
	return &Undefined{cause: fmt.Errorf(format, args...)}
}

// Failed returns a value that gives err to whatever uses it, and that `default` does not rescue.
func Failed(err error) *Undefined {
	return &Undefined{cause: err, failed: true}
}

// Missing reports whether the value is merely undefined, as opposed to having failed.
func (u *Undefined) Missing() bool { return !u.failed }

// MissingName returns the variable, attribute or key whose absence is the cause of err, or "".
func MissingName(err error) string {
	undefined, ok := errors.AsType[*Undefined](err)
	switch {
	case !ok || undefined.failed:
		return ""
	case undefined.cause != nil:
		return MissingName(undefined.cause)
	case undefined.owner != "":
		return value.Str(undefined.key)
	}
	return undefined.subject
}

// IsMissing reports whether v is what `default` replaces.
func IsMissing(v any) bool {
	undefined, ok := v.(*Undefined)
	return ok && undefined.Missing()
}

func (u *Undefined) Error() string {
	if u.cause != nil {
		return u.cause.Error()
	}
	var parts []string
	if u.subject != "" {
		parts = append(parts, "'"+u.subject+"' is undefined")
	}
	if u.inEmpty {
		parts = append(parts, fmt.Sprintf(phrase.NoElement, u.owner, value.Repr(u.key)))
	} else if u.owner != "" {
		parts = append(parts, "object of type '"+u.owner+"' has no attribute "+value.Repr(u.key))
	}
	return strings.Join(parts, ": ")
}

func (u *Undefined) Unwrap() error { return u.cause }

// TypeName implements value.Object.
func (u *Undefined) TypeName() string { return "UndefinedMarker" }

// Repr implements value.Object.
func (u *Undefined) Repr() string { return "Undefined" }

// defined returns v as an error if it is an *Undefined.
func defined(v any) error {
	if undefined, ok := v.(*Undefined); ok {
		return undefined
	}
	return nil
}

// undefinedAsValue lets an undefined value that ended a call travel on as the call's result.
func undefinedAsValue(v any, err error) (any, error) {
	if err == nil {
		return v, nil
	}
	if undefined, ok := errors.AsType[*Undefined](err); ok {
		return undefined, nil
	}
	return nil, err
}

// located is an error that has its final wording and place, so that outer templates add nothing.
type located struct {
	error
	variable string // whose template failed, if that has no place
}

// Unplaced returns the variable in whose template an error began, if the template does not know its
// file and line, as a record's does not. Otherwise it returns "".
func Unplaced(err error) string {
	if root, ok := errors.AsType[*located](err); ok {
		return root.variable
	}
	return ""
}

func (e *located) Unwrap() error { return e.error }

func isLocated(err error) bool {
	_, ok := errors.AsType[*located](err)
	return ok
}

// locate makes err a root cause at a place. An *Undefined stays one.
func (s *Session) locate(err error, place diag.Place) error {
	if isLocated(err) {
		return err
	}
	undefined, isUndefined := errors.AsType[*Undefined](err)
	if isUndefined && undefined.failed {
		return undefined
	}
	if masked := s.maskError(err); masked != err.Error() {
		err = diag.WithHint(&reworded{masked, err}, "the message leaves out what may come from a vault")
	}
	root := &located{error: place.Wrap(err)}
	if task := s.task; place.File == "" && task != nil && task.owner != nil && !task.vars.nested {
		root.variable = task.owner.name
	}
	err = root
	if isUndefined {
		return &Undefined{cause: err}
	}
	return err
}
