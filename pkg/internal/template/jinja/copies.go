package jinja

import (
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// privateCopy is a deferred element: a shared value that is copied when it is first touched.
type privateCopy struct {
	deferred
	original, copied any
}

func (s *Session) resolveCopy(pending *privateCopy) (any, error) {
	// Resolving the original every time tells each reader what it touched.
	shared, err := s.Carry(pending.original)
	if err != nil || !holdsValues(shared) {
		return shared, err
	}
	if pending.copied == nil {
		pending.copied = s.copyTop(shared)
	}
	return pending.copied, nil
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
	if !holdsValues(shared) {
		return shared
	}
	if ns, ok := shared.(*namespace); ok {
		attributes, _ := s.copyTop(ns.attributes).(*value.Dict)
		return &namespace{attributes}
	}
	if !pyvalue.IsContainer(shared) {
		return Failed(fmt.Errorf("a %s cannot pass into a template that changes values in place", value.TypeName(shared)))
	}
	size, _ := Len(shared)
	s.steps += size
	return cloneWith(shared, func(element any) (any, bool, error) {
		if holdsValues(element) || isDeferred(element) {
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
			if element, err = s.Carry(element); err == nil {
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
		own, changed := untied(element)
		return own, changed, nil
	})
}

// untie does for the new slice of a + or * or [:] what shallowCopy does for a container.
func (s *Session) untie(items []any) []any {
	if s.task != nil && s.task.program.mutates {
		for i, element := range items {
			items[i], _ = untied(element)
		}
	}
	return items
}

func untied(element any) (own any, changed bool) {
	if pending, ok := element.(*privateCopy); ok && pending.copied == nil {
		return &privateCopy{original: pending.original}, true
	}
	return element, false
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

// holdsValues reports whether a template could reach a container through v.
func holdsValues(v any) bool {
	switch v.(type) {
	case *namespace, *cycler, *joiner, *loop, *macro, *module, *boundMethod, *blockReference, *templateSelf:
		return true
	}
	return pyvalue.IsContainer(v)
}
