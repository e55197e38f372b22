package taskrun

import (
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Result is what came of a task, or of one item of its loop.
type Result struct {
	record.Outcome
	Module   string
	Delegate string
	// Interrupted says that a signal cut the task short, whatever its outcome.
	Interrupted bool
	// At is where a failure lies, if that is known.
	At diag.Place
	// Refusal is set if the task was reached and is one that cannot be run.
	Refusal error
	NoLog   bool
	// Ignored says that ignore_errors or ignore_unreachable covers this outcome.
	Ignored bool
	Notify  []string
	// Inclusions are what an include task asks for.
	Inclusions []Inclusion
	// Added lists the hosts that add_host named.
	Added []string
	// These are ansible_failed_task and ansible_failed_result, if the task failed and is rescued.
	FailedTask, FailedResult *value.Dict

	lessons  []lesson
	args     *value.Dict // of the job, if there was one
	register string
	secret   bool
	items    []*Result    // of a whole loop
	item     *record.Item // of one item of a loop
	hint     string
	masking  masking
}

// lesson is what a task has found out about a host.
type lesson struct {
	host     string // the delegate, under delegate_facts; otherwise the task's own hosts
	facts    *value.Dict
	assigned *value.Dict // by set_fact
	included *scope.Layer
}

// Changed reports whether the task changed something, which it may have done and still failed.
func (r *Result) Changed() bool {
	return flag(r.Result, "changed")
}

// Teach stores the registered result and, unless the task failed, its facts and variables.
// The hosts are the task's own, or all of the batch if it ran once for them.
func (r *Result) Teach(world *scope.World, hosts []string) {
	if !r.Status.IsFailure() {
		for _, l := range condensed(r.lessons) {
			r.teach(world, l, hosts)
		}
	}
	if r.register == "" {
		return
	}
	registered := value.DictOf(r.register, r.Result)
	for _, host := range hosts {
		world.Register(host, registered, r.secret)
	}
}

// condensed joins the set_fact lessons of a loop, since each lesson costs a copy of all that a host has set.
func condensed(lessons []lesson) (fewer []lesson) {
	assigned := map[string]*value.Dict{}
	for _, l := range lessons {
		if joined := assigned[l.host]; joined != nil {
			joined.Update(l.assigned)
			l.assigned = nil
		} else if l.assigned != nil {
			l.assigned = l.assigned.Clone()
			assigned[l.host] = l.assigned
		}
		fewer = append(fewer, l)
	}
	return fewer
}

func (r *Result) teach(world *scope.World, l lesson, hosts []string) {
	if l.host != "" {
		hosts = []string{l.host}
	}
	for _, host := range hosts {
		if l.facts.Len() > 0 {
			world.SetFacts(host, l.facts)
		}
		if l.assigned.Len() > 0 {
			world.Register(host, l.assigned, r.secret)
		}
		if l.included != nil {
			world.IncludeVars(host, l.included)
		}
	}
}

// preview lets the rest of the same task see a lesson: its conditions, and its later items.
// What set_fact assigned goes into data, so that a long loop does not pile up scopes.
func (l lesson) preview(s *scope.Scope, data *value.Dict) *scope.Scope {
	if l.host != "" {
		return s
	}
	data.Update(l.assigned)
	if l.facts.Len() > 0 {
		s = s.WithFacts(l.facts)
	}
	if l.included != nil {
		s = s.WithDefinitions(l.included)
	}
	return s
}
