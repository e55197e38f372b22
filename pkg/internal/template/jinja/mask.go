package jinja

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// Maskable returns a template's own message, in quotes if it may hold a secret.
func (s *Session) Maskable(message string) string {
	if s.trace&touchedSecret == 0 || s.task.spellsOut(message) {
		return message
	}
	return strconv.Quote(message)
}

// maskError is mask for an error, which may also name a path or an index without quotes.
func (s *Session) maskError(err error) string {
	text := err.Error()
	if s.trace&touchedSecret == 0 {
		return text
	}
	if path := failedPath(err); path != "" {
		text = strings.ReplaceAll(text, path+": ", strconv.Quote(path)+": ")
	}
	if undefined, ok := errors.AsType[*Undefined](err); ok && undefined.owner != "" {
		if rest, found := strings.CutSuffix(text, value.Repr(undefined.key)); found && !s.task.spellsOut(value.Str(undefined.key)) {
			text = rest + "(secret)"
		}
	}
	return s.mask(text, namesIn(err)...)
}

// namesIn returns the names of the plugins and types that an error quotes.
func namesIn(err error) (names []string) {
	for ; err != nil; err = errors.Unwrap(err) {
		switch err := err.(type) { //nolint:errorlint // each link of the chain is looked at in turn
		case *pluginError:
			names = append(names, err.name)
		case *Undefined:
			if err.owner != "" {
				names = append(names, err.owner)
			}
		}
	}
	return names
}

// failedPath returns the path that the operating system refused, if that is the error.
func failedPath(err error) string {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Path
	}
	if _, ok := errors.AsType[syscall.Errno](err); ok {
		place, _ := diag.PlaceOf(err)
		return place.File
	}
	return ""
}

// mask hides what a message quotes if a secret is in play. Messages put values in quotes, and
// what the template itself spells out is no secret unless the template is.
func (s *Session) mask(message string, harmless ...string) string {
	const quotes = "'\"`"
	if s.trace&touchedSecret == 0 {
		return message
	}
	shown := 0
	for {
		start := strings.IndexAny(message[shown:], quotes)
		if start < 0 {
			return message
		}
		start += shown
		quoted, _, closed := strings.Cut(message[start+1:], message[start:start+1])
		if !closed || !s.task.spellsOut(quoted) && !slices.Contains(harmless, quoted) {
			end := strings.LastIndexAny(message, quotes) + 1
			if !closed {
				end = len(message)
			}
			return message[:start] + "(secret)" + message[end:]
		}
		shown = start + len(quoted) + 2
	}
}
