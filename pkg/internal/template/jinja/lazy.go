package jinja

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// deferred marks an element that has yet to be resolved. A message that quotes its container shows a gap.
type deferred struct{}

func (deferred) TypeName() string { return "object" }
func (deferred) Repr() string     { return "..." }

// thunk is a deferred element: a template or a sealed value, and in time its result.
type thunk struct {
	deferred
	owner  *entry
	leaf   any
	result any
	state  thunkState
	trace  trace
}

type thunkState uint8

const (
	waiting thunkState = iota
	running
	done
)

// Resolve returns an element of a container, rendered if it was deferred. A leaf that fails gives
// an *Undefined; the error is for limits, which end the whole evaluation.
func (s *Session) Resolve(element any) (any, error) { return s.asText(s.Carry(element)) }

// Carry is Resolve for an element that is only passed on. It may give an Unsealed.
func (s *Session) Carry(element any) (any, error) {
	switch element := element.(type) {
	case *thunk:
		return s.resolveThunk(element)
	case *member:
		found, _, err := element.vars.carry(element.name)
		return found, err
	case *privateCopy:
		return s.resolveCopy(element)
	}
	return element, nil
}

func (s *Session) resolveThunk(t *thunk) (any, error) {
	switch t.state {
	case done:
		s.trace |= t.trace
		return t.result, nil
	case running:
		s.trace |= touchedCycle
		return Failed(s.cycleError(t)), nil
	}
	if vars := t.owner.vars; !vars.nested || s.task != nil && s.task.vars == vars {
		return s.runThunk(t)
	}
	// Another host's variable has a step limit of its own, so that a large inventory is no runaway.
	spent := s.steps
	s.steps = 0
	result, err := s.runThunk(t)
	if t.state == done {
		s.steps = min(s.steps, worthSharing)
	}
	s.steps += spent
	return result, err
}

func (s *Session) runThunk(t *thunk) (any, error) {
	outer, stepsBefore := s.trace, s.steps
	s.trace, t.state, s.open = 0, running, append(s.open, t)
	if t.owner.Secret {
		s.MarkSecret()
	}
	seals := s.seals
	s.seals = sealLog{}
	result, err := undefinedAsValue(s.renderLeaf(t))
	s.seals = seals
	t.trace, t.state, s.open = s.trace, waiting, s.open[:len(s.open)-1]
	s.trace |= outer
	if err != nil {
		result = Failed(err)
	}
	fatal := err != nil && isFatal(err)
	// A leaf that merely ran into a limit that others had used up deserves another try.
	if t.trace&touchedCycle == 0 && (!fatal || s.ranAway(err, s.steps-stepsBefore)) {
		t.result, t.state = result, done
	}
	if fatal {
		return nil, err
	}
	return result, nil
}

func (s *Session) renderLeaf(t *thunk) (any, error) {
	template, ok := t.leaf.(*value.Template)
	if !ok {
		sealed, _ := t.leaf.(value.Sealed)
		return s.unseal(sealed), nil
	}
	compiled := s.engine.compileVariable(template.Source)
	if shared := compiled.shared.find(t); shared != nil {
		return shared.value, shared.err
	}
	stepsBefore := s.steps
	r := s.spareRendering()
	r.vars, r.owner, r.program, r.secret, r.place = t.owner.vars, t.owner, compiled, t.owner.Secret, placeOf(t.leaf)
	result, err := s.render(r)
	s.recycle(r)
	if s.engine.options.Reuse {
		compiled.shared.offer(t, result, err, s.steps-stepsBefore)
	}
	return result, err
}

func (s *Session) cycleError(head *thunk) error {
	var chain []string
	for _, t := range s.open[slices.Index(s.open, head):] {
		if t.owner.name != "" {
			chain = append(chain, t.owner.name)
		}
	}
	chain = append(chain, head.owner.name)
	err := errorf(KindRecursion, "variable refers to itself: %s", strings.Join(chain, " -> "))
	return &located{error: placeOf(head.leaf).Wrap(err)}
}
