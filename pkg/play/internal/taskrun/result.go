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
	// HidesDiff says that the module gave a diff, though the task asked for none.
	HidesDiff bool
	Notify    []string
	// Inclusions are what an include task asks for.
	Inclusions []Inclusion
	// Added lists the hosts that add_host named.
	Added []string
	// These are ansible_failed_task and ansible_failed_result, if the task failed and is rescued.
	FailedTask, FailedResult *value.Dict
	// Secret says that the task drew on a vault, so that what it leaves in variables is secret too.
	Secret bool

	updates []update
	args    *value.Dict  // of the job, if there was one
	items   []*Result    // of a whole loop
	item    *record.Item // of one item of a loop
	hint    string
	masking masking

	registered   *value.Dict
	unregistered []string // the names of a register mapping whose expressions failed
}

// update is the facts and variables that a task sets.
type update struct {
	host     string // the delegate, under delegate_facts; otherwise the task's own hosts
	facts    *value.Dict
	assigned *value.Dict // by set_fact
	included *scope.Layer
}

// Changed reports whether the task changed something, which it may have done and still failed.
func (r *Result) Changed() bool {
	return flag(r.Result, "changed")
}

// Apply stores the registered result and, unless the task failed, its facts and variables.
// The hosts are the task's own, or all of the batch if it ran once for them.
func (r *Result) Apply(world *scope.World, hosts []string) {
	if !r.Status.IsFailure() {
		for _, u := range merged(r.updates) {
			u.apply(world, hosts, r.Secret)
		}
	}
	if r.registered == nil {
		return
	}
	for _, host := range hosts {
		world.Register(host, r.registered, r.Secret)
		if r.unregistered != nil {
			scope.Unregister(world, host, r.unregistered)
		}
	}
}

// merged joins the set_fact updates of a loop, since each update costs a copy of all that a host has set.
func merged(updates []update) (fewer []update) {
	assigned := map[string]*value.Dict{}
	for _, u := range updates {
		if joined := assigned[u.host]; joined != nil {
			joined.Update(u.assigned)
			u.assigned = nil
		} else if u.assigned != nil {
			u.assigned = u.assigned.Clone()
			assigned[u.host] = u.assigned
		}
		fewer = append(fewer, u)
	}
	return fewer
}

func (u update) apply(world *scope.World, hosts []string, secret bool) {
	if u.host != "" {
		hosts = []string{u.host}
	}
	for _, host := range hosts {
		if u.facts.Len() > 0 {
			world.SetFacts(host, u.facts)
		}
		if u.assigned.Len() > 0 {
			world.Register(host, u.assigned, secret)
		}
		if u.included != nil {
			world.IncludeVars(host, u.included)
		}
	}
}

// preview lets the rest of the same task see an update: its conditions, and its later items.
// As in Ansible, they see it as their own even if it is for a delegate.
// What set_fact assigned goes into data, so that a long loop does not pile up scopes.
func (u update) preview(s *scope.Scope, data *value.Dict) *scope.Scope {
	data.Update(u.assigned)
	if u.facts.Len() > 0 {
		s = s.WithFacts(u.facts)
	}
	if u.included != nil {
		s = s.WithDefinitions(u.included)
	}
	return s
}
