package jinja

import (
	"context"
	"fmt"
)

// SessionOptions configure a Session.
type SessionOptions struct {
	// Effects lets lookups run commands, fetch URLs and write files.
	Effects bool
}

// Session is the state of evaluation in one goroutine.
type Session struct {
	engine  *Engine
	options SessionOptions
	ctx     context.Context
	nested  map[Scope]*Vars
	escaped map[textID]bool
	indexes listIndexes
	// unrendered are the texts that a plugin gave as definitions.
	unrendered map[textID]bool

	steps int
	depth int
	trace trace
	task  *rendering // the innermost template being rendered
	open  []*thunk   // the leaves being rendered, outermost first

	seals    sealLog
	sealsMet int // counts the Unsealed values that force has passed

	// These spare calls, output and renderings their allocations.
	arguments []any
	text      []byte
	calls     []*Call
	callDepth int
	spare     []*rendering
	released  *Vars
	lastBound *Vars // the next is likely to need as much room

	visits  int
	visited []*entry
}

// trace is what an evaluation has touched.
type trace uint8

const (
	touchedSecret   trace = 1 << iota
	touchedVolatile       // the result may differ next time
	touchedScope          // it depends on the scope in a way that its reads do not tell
	touchedCycle          // it depends on which leaves were being rendered
)

// NewSession returns a session for use by one goroutine.
func (e *Engine) NewSession(options SessionOptions) *Session {
	return &Session{
		engine: e, options: options, ctx: context.Background(),
		nested: map[Scope]*Vars{}, escaped: map[textID]bool{}, unrendered: map[textID]bool{},
	}
}

// Engine returns the engine that made the session.
func (s *Session) Engine() *Engine { return s.engine }

// SetContext makes the end of ctx stop every function that is not pure, and fail the evaluation.
func (s *Session) SetContext(ctx context.Context) { s.ctx = ctx }

// Context is for a function that waits for a command, a server or a plugin.
func (s *Session) Context() context.Context { return s.ctx }

func (s *Session) stopped() error {
	if s.ctx.Err() == nil {
		return nil
	}
	return errorf(KindStopped, "stopped: %w", context.Cause(s.ctx))
}

// MarkVolatile notes that the result being computed may differ from one evaluation to the next.
func (s *Session) MarkVolatile() { s.trace |= touchedVolatile }

// MarkSecret notes that the result being computed draws on a vault.
func (s *Session) MarkSecret() { s.trace |= touchedSecret }

// Vars returns the variables of the template being rendered.
func (s *Session) Vars() *Vars { return s.task.vars }

// Warn logs a warning at the place of the template being rendered.
func (s *Session) Warn(message string) {
	message = s.mask(message)
	if place := s.task.place; place.File != "" {
		message = place.String() + ": " + message
	}
	s.engine.warn(message)
}

// Effect returns an error unless side effects are allowed. what completes "it would ...".
func (s *Session) Effect(what string) error {
	if s.options.Effects {
		return nil
	}
	return &kindError{KindEffect, fmt.Errorf("not run, because it would %s", what)}
}
