package taskrun

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Result is what came of a task, or of one item of its loop.
type Result struct {
	record.Outcome
	Title, Module string
	Delegate      string
	// Label stands for the item in a loop's results.
	Label any
	NoLog bool
	// Ignored says that ignore_errors or ignore_unreachable covers this outcome.
	Ignored bool
	Notify  []string
	// Inclusions are what an include task asks for.
	Inclusions []playbook.Inclusion
	// Added lists the hosts that add_host named.
	Added []string
	// FailedTask is the value of ansible_failed_task, if the task failed and is rescued.
	FailedTask *value.Dict

	lessons  []lesson
	args     *value.Dict // of the job, if there was one
	register string
	secret   bool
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

// Shown returns the outcome as it may be printed.
func (r *Result) Shown() record.Outcome {
	if r.NoLog {
		return r.Censored()
	}
	return r.Outcome
}

// Teach stores the registered result and, unless the task failed, its facts and variables.
// The hosts are the task's own, or all of the batch if it ran once for them.
func (r *Result) Teach(world *scope.World, hosts []string) {
	if !r.Status.IsFailure() {
		for _, l := range r.lessons {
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

// preview adds to data what the host's next task would see of a lesson.
// The rest of the same task sees it that way: its conditions, and its later items.
func (l lesson) preview(data *value.Dict, s *scope.Scope) {
	if l.host != "" {
		return
	}
	data.Update(l.assigned)
	if l.facts.Len() == 0 {
		return
	}
	known, _, _ := s.Get("ansible_facts")
	namespaced, _ := known.(*value.Dict)
	namespaced = namespaced.Clone()
	for name, v := range l.facts.All() {
		if name != "ansible_local" {
			namespaced.Set(strings.TrimPrefix(name, "ansible_"), v)
		} else {
			namespaced.Set(name, v)
		}
		// A host's word replaces only its own earlier word, never something that the user defined.
		if _, isFact := s.Fact(strings.TrimPrefix(name, "ansible_")); (isFact || !s.Has(name)) && !record.IsAccessVariable(name) {
			data.Set(name, v)
		}
	}
	data.Set("ansible_facts", namespaced)
}
