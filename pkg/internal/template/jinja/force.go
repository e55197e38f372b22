package jinja

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Omit is the value of `omit`: it drops out of its container when a result is finished.
const Omit omitType = 0

type omitType uint8

func (omitType) TypeName() string { return "_OmitType" }
func (omitType) Repr() string     { return "<<Omit>>" }

// purpose is what a value is being made plain for.
type purpose uint8

const (
	forFunction purpose = iota // ranges become lists
	forCarrying                // as forFunction, but a *Vars stays
	forStr                     // only what is deferred changes
	forOutput                  // omit drops out, and tuples become lists
	forResult                  // as forOutput; anything but data is an error
	forSharing                 // anything that belongs to this session is an error
)

func (p purpose) isArgument() bool { return p == forFunction || p == forCarrying }

var errNotShareable = errors.New("value belongs to one session")

// Force renders everything in v. The error is the first undefined value in it, if there is one.
// Force also bounds the size and depth of v, so that code which takes plain data needs no guards.
func (s *Session) Force(v any) (any, error) {
	return s.force(v, forFunction)
}

// Str is Python's str(v).
func (s *Session) Str(v any) (string, error) {
	if text, ok := v.(string); ok {
		return text, nil
	}
	plain, err := s.force(v, forStr)
	if err != nil {
		return "", err
	}
	return value.Str(plain), nil
}

func (s *Session) force(v any, purpose purpose) (any, error) {
	sealsMet := s.sealsMet
	plain, err := s.forceWithSeals(v, purpose)
	if err == nil && s.sealsMet != sealsMet {
		plain, _ = replaceLeaves(plain, s.dropSeal)
	}
	return plain, err
}

func (s *Session) forceWithSeals(v any, purpose purpose) (any, error) {
	plain, _, err := s.forceAt(v, purpose, 0)
	return plain, err
}

func (s *Session) forceAt(v any, purpose purpose, depth int) (plain any, changed bool, err error) {
	switch typed := v.(type) {
	case string:
		if purpose == forSharing && s.IsEscaped(v) {
			return nil, false, errNotShareable
		}
		return v, false, s.Spend(len(typed) / bytesPerStep)
	case Unsealed:
		s.sealsMet++
		return v, false, s.Spend(len(typed.Text) / bytesPerStep)
	case nil, bool, int, float64, value.Date, value.DateTime, omitType:
		return v, false, nil
	case value.Bytes:
		return v, false, s.Spend(len(typed) / bytesPerStep)
	case *big.Int:
		return v, false, s.Spend(bulk(v))
	case *value.List, value.Tuple, *value.Dict:
		return s.forceContainer(v, purpose, depth)
	case *Undefined:
		return nil, false, typed
	}
	if _, isCopy := v.(*privateCopy); purpose == forSharing && !isCopy {
		return nil, false, errNotShareable
	}
	replacement, replaced, err := s.unwrap(v, purpose)
	if err != nil || !replaced {
		return v, false, err
	}
	plain, _, err = s.forceAt(replacement, purpose, depth)
	return plain, true, err
}

// fillGaps replaces each undefined value in v with what fill makes of its cause.
func (s *Session) fillGaps(v any, fill func(cause error) any, depth int) (any, error) {
	if err := errors.Join(checkNesting(depth), s.Spend(1)); err != nil {
		return nil, err
	}
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict:
		filled, _, err := mapElements(v, func(element any) (any, bool, error) {
			filled, err := s.fillGaps(element, fill, depth+1)
			return filled, true, err
		})
		return filled, err
	case *Undefined:
		if IsMissing(v) {
			return fill(diag.Cause(defined(v))), nil
		}
		return v, nil
	}
	replacement, replaced, err := s.unwrap(v, forStr)
	if err != nil || !replaced {
		return v, err
	}
	return s.fillGaps(replacement, fill, depth)
}

// unwrap takes one of this package's own values a step closer to plain data.
func (s *Session) unwrap(v any, purpose purpose) (replacement any, replaced bool, err error) {
	switch typed := v.(type) {
	case *thunk, *member, *privateCopy:
		if pending, ok := v.(*privateCopy); ok && purpose == forSharing && pending.copied == nil {
			return pending.original, true, nil
		}
		replacement, err = s.Carry(v)
		return replacement, true, err
	case blank:
		return "", true, nil
	case *Vars:
		if purpose == forCarrying {
			return nil, false, nil
		}
		replacement, err = typed.asDict()
		return replacement, true, err
	case *Foreign:
		if typed.Tuple != nil && purpose != forStr {
			return typed.Tuple, true, nil
		}
		if purpose.isArgument() {
			return nil, false, RefuseForeign(v)
		}
	case Range:
		if purpose.isArgument() {
			items, err := s.Elements(v)
			return value.NewList(items...), true, err
		}
	}
	if purpose == forResult {
		return nil, false, s.notDataError(v)
	}
	return nil, false, nil
}

func (s *Session) notDataError(v any) error {
	switch v.(type) {
	case Range:
		return errors.New("a range cannot be a result; add | list")
	case *boundMethod:
		return errors.New("a method cannot be a result; call it with (), or write ['name'] for a key of that name")
	}
	return fmt.Errorf("a value of type %s cannot be a result", value.TypeName(v))
}

func (s *Session) forceContainer(container any, purpose purpose, depth int) (any, bool, error) {
	if err := checkNesting(depth); err != nil {
		return nil, false, err
	}
	size, _ := Len(container)
	if err := s.Spend(size); err != nil {
		return nil, false, err
	}
	if purpose.isArgument() && s.task != nil && s.task.program.mutates {
		if err := s.settleCopies(container); err != nil {
			return nil, false, err
		}
	}
	omits := false
	plain, changed, err := mapElements(container, func(element any) (any, bool, error) {
		plain, changed, err := s.forceAt(element, purpose, depth+1)
		if _, ok := plain.(omitType); ok {
			omits = true
		}
		return plain, changed, err
	})
	if err != nil || purpose != forOutput && purpose != forResult {
		return plain, changed, err
	}
	if tuple, ok := plain.(value.Tuple); ok {
		plain, changed = value.NewList(tuple...), true
	}
	if omits {
		return withoutOmit(plain), true, nil
	}
	return plain, changed, nil
}

func withoutOmit(container any) any {
	if dict, ok := container.(*value.Dict); ok {
		return dict.Filter(func(_ string, v any) bool { return v != Omit })
	}
	items, _ := value.Items(container)
	return value.NewList(slices.DeleteFunc(slices.Clone(items), func(v any) bool { return v == Omit })...)
}

// mapElements converts the elements of a container, which it copies only if one of them changes.
func mapElements(container any, convert func(any) (any, bool, error)) (any, bool, error) {
	if dict, ok := container.(*value.Dict); ok {
		return mapValues(dict, convert)
	}
	items, _ := value.Items(container)
	var mapped []any
	for i, item := range items {
		converted, changed, err := convert(item)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if mapped == nil {
				mapped = slices.Clone(items)
			}
			mapped[i] = converted
		}
	}
	if mapped == nil {
		return container, false, nil
	}
	return sequenceLike(container, mapped), true, nil
}

func mapValues(dict *value.Dict, convert func(any) (any, bool, error)) (any, bool, error) {
	mapped := dict
	for i := range dict.Len() {
		converted, changed, err := convert(dict.ValueAt(i))
		if err != nil {
			return nil, false, err
		}
		if changed {
			if mapped == dict {
				mapped = dict.Clone()
			}
			mapped.SetAt(i, converted)
		}
	}
	return mapped, mapped != dict, nil
}

// sequenceLike returns items as a tuple if model is one, and otherwise as a list.
func sequenceLike(model any, items []any) any {
	if _, ok := model.(value.Tuple); ok {
		return value.Tuple(items)
	}
	return value.NewList(items...)
}
