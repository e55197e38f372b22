package jinja

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// A result is worth sharing if it took this many steps, and one more for each variable to compare.
	worthSharing   = 4
	maxSharedReads = 128
	// The costlier a result, the more of its kind are kept: one for each group, say.
	minKept, maxKept = 8, 1024
	stepsPerKept     = 8
	// After so many offers for each kept place with no taker, a template is left alone.
	trialsPerKept = 4
)

// sharedResults are a template's recent results, each good for any scope that has the same
// definitions for all that it read.
type sharedResults struct {
	recent atomic.Pointer[[]*sharedResult]
	unused atomic.Int32
}

type sharedResult struct {
	reads  []sharedRead
	origin origin
	value  any
	err    error
	secret bool
}

// origin is what a result owes to the leaf that gave it, apart from its source.
type origin struct {
	secret bool
	// These are set for a failure alone, whose message says where it happened.
	place    diag.Place
	variable string
	nested   bool
}

func originOf(t *thunk, failed bool) origin {
	if !failed {
		return origin{secret: t.owner.Secret}
	}
	return origin{t.owner.Secret, placeOf(t.leaf), t.owner.name, t.owner.vars.nested}
}

type sharedRead struct {
	Variable
	name  string
	found bool
}

// find returns a result that is good for a leaf, or nil.
func (r *sharedResults) find(t *thunk) *sharedResult {
	recent := r.recent.Load()
	if recent == nil {
		return nil
	}
	owner, vars := t.owner, t.owner.vars
	for _, result := range *recent {
		if result.origin != originOf(t, result.err != nil) || slices.ContainsFunc(result.reads, vars.differsFrom) {
			continue
		}
		for i := range result.reads {
			owner.noteRead(vars.entry(result.reads[i].name))
		}
		if result.secret {
			vars.session.MarkSecret()
		}
		if r.unused.Load() != 0 {
			r.unused.Store(0)
		}
		// What uses this result is as well worth sharing as the result was.
		vars.session.steps += worthSharing + len(result.reads)
		return result
	}
	return nil
}

// offer keeps the result or failure that a leaf has just given, if that is safe and worthwhile.
func (r *sharedResults) offer(t *thunk, result any, failure error, steps int) {
	s := t.owner.vars.session
	if failure != nil && isFatal(failure) {
		if !s.ranAway(failure, steps) {
			return
		}
		steps = maxSteps // a regular expression takes its time without taking steps
	}
	kept := min(max(steps/stepsPerKept, minKept), maxKept)
	trials := int32(kept * trialsPerKept)
	if steps < worthSharing || s.trace&^touchedSecret != 0 || r.unused.Load() > trials {
		return
	}
	if r.unused.Add(1) > trials {
		r.recent.Store(nil)
		return
	}
	reads, ok := t.owner.allReads(min(steps-worthSharing, maxSharedReads))
	if !ok {
		return
	}
	shared := &sharedResult{reads: reads, origin: originOf(t, failure != nil), err: failure, secret: s.trace&touchedSecret != 0}
	if failure == nil {
		var err error
		if shared.value, err = s.forceWithSeals(result, forSharing); err != nil {
			return
		}
	}
	recent := []*sharedResult{shared}
	if older := r.recent.Load(); older != nil {
		recent = append(recent, (*older)[:min(len(*older), kept-1)]...)
	}
	r.recent.Store(&recent)
}

// allReads returns every variable that e's templates have drawn on, directly or not, unless there
// are more than limit.
func (e *entry) allReads(limit int) ([]sharedRead, bool) {
	s := e.vars.session
	s.visits++
	found := s.visited[:0]
	add := func(reads []*entry) {
		for _, read := range reads {
			if read.visit != s.visits {
				read.visit, found = s.visits, append(found, read)
			}
		}
	}
	add(e.reads)
	for i := 0; i < len(found) && len(found) <= limit; i++ {
		add(found[i].reads)
	}
	s.visited = found
	if len(found) > limit {
		return nil, false
	}
	return each.Map(found, func(read *entry) sharedRead { return sharedRead{read.Variable, read.name, read.found} }), true
}

func (v *Vars) differsFrom(read sharedRead) bool {
	e := v.entry(read.name)
	return e.found != read.found || e.Secret != read.Secret || !sameDefinition(e.Value, read.Value)
}

// sameDefinition is stricter than equality: types and the order of keys count.
func sameDefinition(a, b any) bool {
	switch a := a.(type) {
	case *value.Template:
		b, ok := b.(*value.Template)
		return ok && *a == *b
	case float64:
		b, ok := b.(float64)
		return ok && math.Float64bits(a) == math.Float64bits(b)
	case *value.List:
		b, ok := b.(*value.List)
		return ok && (a == b || slices.EqualFunc(a.Items, b.Items, sameDefinition))
	case value.Tuple:
		b, ok := b.(value.Tuple)
		return ok && slices.EqualFunc(a, b, sameDefinition)
	case *value.Dict:
		b, ok := b.(*value.Dict)
		return ok && (a == b || sameEntries(a, b))
	}
	return a == b
}

func sameEntries(a, b *value.Dict) bool {
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		keyA, valueA := a.At(i)
		keyB, valueB := b.At(i)
		if !sameDefinition(keyA, keyB) || !sameDefinition(valueA, valueB) {
			return false
		}
	}
	return true
}
