package jinja

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// thunk is a deferred element: a template or a sealed value, and in time its result.
type thunk struct {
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

// privateCopy is a deferred element: a shared value that is copied when it is first touched.
type privateCopy struct {
	original, copied any
}

// Resolve returns an element of a container, rendered if it was deferred. A leaf that fails gives
// an *Undefined; the error is for limits, which end the whole evaluation.
func (s *Session) Resolve(element any) (any, error) {
	switch deferred := element.(type) {
	case *thunk:
		return s.resolveThunk(deferred)
	case *member:
		found, _, err := deferred.vars.Lookup(deferred.name)
		return found, err
	case *privateCopy:
		// Resolving the original every time tells each reader what it touched.
		shared, err := s.Resolve(deferred.original)
		if err != nil || !isContainer(shared) {
			return shared, err
		}
		if deferred.copied == nil {
			deferred.copied = s.copyTop(shared)
		}
		return deferred.copied, nil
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
	result, err := undefinedAsValue(s.renderLeaf(t))
	t.trace, t.state, s.open = s.trace, waiting, s.open[:len(s.open)-1]
	s.trace |= outer
	if err != nil {
		result = Failed(err)
	}
	fatal := err != nil && isFatal(err)
	// A leaf that merely ran into a limit that others had used up deserves another try.
	if t.trace&touchedCycle == 0 && (!fatal || s.steps-stepsBefore > maxSteps/2) {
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
	if result, ok := compiled.shared.find(t.owner); ok {
		return result, nil
	}
	stepsBefore := s.steps
	result, err := s.render(&rendering{
		vars: t.owner.vars, owner: t.owner, program: compiled, secret: t.owner.Secret,
		place: placeOf(t.leaf),
	})
	if err == nil && s.engine.options.Reuse {
		compiled.shared.offer(t.owner, result, s.steps-stepsBefore)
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
	return &located{placeOf(head.leaf).Wrap(err)}
}

// private returns a shared value in the form that the template being rendered may have: its own
// copy, if it is one of the few that change containers in place.
func (s *Session) private(shared any) any {
	if s.task == nil || !s.task.program.mutates {
		return shared
	}
	return s.copyTop(shared)
}

// copyTop copies a container, and defers the copying of those inside it.
func (s *Session) copyTop(shared any) any {
	if !isContainer(shared) {
		return shared
	}
	size, _ := Len(shared)
	s.steps += size
	return cloneWith(shared, func(element any) (any, bool, error) {
		if isContainer(element) || isDeferred(element) {
			return &privateCopy{original: element}, true, nil
		}
		return element, false, nil
	})
}

// settleCopies resolves the deferred copies in a container in place. A function then gets the
// template's own containers, so a change to one that it hands back shows in the variable too.
func (s *Session) settleCopies(container any) (err error) {
	settle := func(element any, store func(any)) {
		if _, ok := element.(*privateCopy); ok && err == nil {
			if element, err = s.Resolve(element); err == nil {
				store(element)
			}
		}
	}
	items, _ := value.Items(container)
	for i := range items {
		settle(items[i], func(v any) { items[i] = v })
	}
	dict, _ := container.(*value.Dict)
	for i := range dict.Len() {
		settle(dict.ValueAt(i), func(v any) { dict.SetAt(i, v) })
	}
	return err
}

// shallowCopy is Python's copy(). In Ansible the two share only the elements touched so far.
func shallowCopy(container any) any {
	return cloneWith(container, func(element any) (any, bool, error) {
		if deferred, ok := element.(*privateCopy); ok && deferred.copied == nil {
			return &privateCopy{original: deferred.original}, true, nil
		}
		return element, false, nil
	})
}

// cloneWith is mapElements that copies a list or a dict even if no element changes.
func cloneWith(container any, convert func(any) (any, bool, error)) any {
	if converted, changed, _ := mapElements(container, convert); changed {
		return converted
	}
	switch container := container.(type) {
	case *value.List:
		return value.NewList(slices.Clone(container.Items)...)
	case *value.Dict:
		return container.Clone()
	}
	return container
}

func isContainer(v any) bool {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict:
		return true
	}
	return false
}
