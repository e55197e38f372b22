package taskrun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// progress is what a task has to show so far.
type progress struct {
	items    []*Result    // the finished items of a loop
	item     *value.Dict  // the variables of the latest item
	lastItem *scope.Scope // what the latest finished item left
	judged   *value.Dict  // the result that a condition is looking at
	final    *value.Dict
}

// describe returns the variable _task, or nil before the first result.
func (p *progress) describe() *value.Dict {
	results := p.items
	if p.judged != nil {
		result := p.judged.Clone()
		result.Update(p.item)
		results = append(slices.Clip(results), &Result{Outcome: record.OutcomeOf(result)})
	}
	latest := p.final
	if len(results) > 0 {
		latest = withoutInvocation(results[len(results)-1].Result).Clone()
	}
	if latest == nil {
		return nil
	}
	about := value.DictOf("result", latest, "polymorphic_result", cmp.Or(p.final, latest))
	if p.item != nil {
		about.Set("loop_result", summarize(results).Result)
	}
	return about
}

// projecting returns a scope that has the names of a register mapping, which may refer to each other.
// Until the task's first result, they keep the values that they had before it.
func (e *execution) projecting(s *scope.Scope) *scope.Scope {
	if p := e.progress; e.Task.Projections == nil || p.items == nil && p.judged == nil && p.final == nil {
		return s
	}
	return s.WithDefinitions(e.Task.Projections)
}

// register works out what a finished task stores. An expression that fails leaves its name
// undefined, and fails the task.
func (e *execution) register(r *Result, s *scope.Scope) {
	if e.Task.Register != "" {
		r.registered = value.DictOf(e.Task.Register, withoutInvocation(r.Result))
	}
	if e.Task.Projections == nil {
		return
	}
	e.progress.final, r.registered = withoutInvocation(r.Result).Clone(), &value.Dict{}
	set := &value.Dict{}
	s = cmp.Or(e.progress.lastItem, s)
	for _, u := range r.updates {
		s = u.preview(s, set)
	}
	s = e.projecting(s.With(set))
	var failure error
	for name := range e.Task.Projections.Vars.All() {
		v, defined, err := s.Get(name)
		if !defined {
			err = errors.New("the value is omit")
		}
		if err == nil {
			r.registered.Set(name, v)
			continue
		}
		r.unregistered = append(r.unregistered, name)
		failure = cmp.Or(failure, fmt.Errorf("cannot register %s: %w", name, err))
	}
	if failure == nil || r.Status == record.Unreachable {
		return
	}
	message := r.explain(failure)
	if r.Status == record.Failed {
		message = messageOf(r.Outcome) + "; " + message
	}
	r.Result.Update(value.DictOf("failed", true, "exception", phrase.NoTraceback, "msg", message))
	k := playbook.Reader{Keywords: e.Task.Keywords, Scope: s}
	r.Status, r.Ignored, r.masking.ownMessage = record.Failed, k.Bool("ignore_errors", false), false
}
