package play

import (
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// runningTask is a task in progress on some hosts of a batch.
type runningTask struct {
	run    *run
	play   *runningPlay
	batch  *batch
	task   *playbook.Task
	within enclosure
	hosts  []*batchHost
	vars   *scope.TaskVars
	about  *event.Task

	action         playaction.Action
	runOnce        bool
	anyErrorsFatal bool
	throttle       int
}

// runTask runs a task on hosts, all of which are ready.
func (b *batch) runTask(task *playbook.Task, hosts []*batchHost, within enclosure) {
	t := &runningTask{run: b.run, play: b.play, batch: b, task: task, within: within, hosts: hosts, vars: b.taskVariables(task)}
	if t.abort(scope.BeginTask(b.run.world, b.play.source.Dir, namesOf(hosts))) {
		return
	}
	if task.Action == playaction.Meta {
		t.meta()
		return
	}
	if task.Gathers {
		t.hosts = each.Where(hosts, t.play.needsFacts)
	}
	if len(t.hosts) == 0 || t.abort(t.readKeywords()) || !t.isConfirmed() {
		return
	}
	if t.isOnceForAll() {
		t.hosts = t.hosts[:1]
	}
	results := t.execute()
	if task.IsInclude() {
		t.include(results)
		return
	}
	t.applyFailureLimits(results)
}

// abort ends the run if err is not nil, and reports whether it did.
func (t *runningTask) abort(err error) bool {
	return t.run.abortFor(t.hosts, err)
}

// isOnceForAll reports whether the first host runs the task on behalf of the batch.
func (t *runningTask) isOnceForAll() bool {
	return t.runOnce || t.play.isLinear() && t.action.BypassesHostLoop
}

// readKeywords names the task and reads the keywords that steer all hosts, as the first host sees them.
func (t *runningTask) readKeywords() error {
	variables, err := t.run.world.Scope(t.hosts[0].name, t.vars)
	if err != nil {
		t.about = t.describe(t.task.Title(nil))
		return nil // the task will fail each host that it holds for
	}
	k := playbook.Reader{Keywords: t.task.Keywords, Scope: variables}
	t.runOnce, t.anyErrorsFatal, t.throttle = k.Bool("run_once", false), k.Bool("any_errors_fatal", false), k.Int("throttle", 0)
	modules := taskrun.Modules{Builder: t.run.playbook.builder}
	if call, err := modules.TaskOf(t.task, variables); err == nil { // an error fails each host
		t.action = t.run.runner.ActionOf(t.run.ctx, call)
	}
	if t.action.InOrder {
		t.throttle = 1
	}
	if !t.play.isLinear() && (t.runOnce || t.anyErrorsFatal) {
		t.run.warn(t.task.Place, "run_once and any_errors_fatal have no effect under the "+t.play.about.Strategy+" strategy")
		t.runOnce, t.anyErrorsFatal = false, false
	}
	t.about = t.describe(t.task.Title(variables))
	return scope.SecretsOf(variables).MaskError(k.Err)
}

// execute runs the task and reports each result as it comes. A host that was not run has none.
func (t *runningTask) execute() []*taskrun.Result {
	started := event.Event{Kind: event.TaskStarted, Play: t.play.about, Task: t.about, Hosts: namesOf(t.hosts)}
	if t.task.Loop == nil && !t.task.IsInclude() {
		started.Expected = len(t.hosts)
	}
	t.run.emit(started)
	results := make([]*taskrun.Result, len(t.hosts))
	atOnce, gate := t.run.runtime.Forks, t.gate()
	if gate != nil {
		atOnce = min(atOnce, cap(gate))
		t.batch.markStarted(t.hosts[0]) // it may wait long for its turn
	}
	t.run.inParallel(len(t.hosts), atOnce, func(i int) {
		if gate != nil {
			gate <- struct{}{}
			defer func() { <-gate }()
		}
		results[i] = t.runOn(t.hosts[i])
	})
	for i, result := range results {
		if result != nil && t.throttle != 1 {
			t.apply(t.hosts[i], result)
		}
	}
	return results
}

// gate returns the semaphore of a throttled task. Under the free strategy all hosts' runs of it share one.
func (t *runningTask) gate() chan struct{} {
	if t.throttle <= 0 {
		return nil
	}
	gates, place := t.batch.throttles, t.task.Place.String()
	if cap(gates[place]) != t.throttle {
		gates[place] = make(chan struct{}, t.throttle)
	}
	return gates[place]
}

// runOn is called without the lock.
func (t *runningTask) runOn(h *batchHost) *taskrun.Result {
	r := t.run
	r.slots <- struct{}{}
	defer func() { <-r.slots }()
	r.mu.Lock()
	isReady := len(t.batch.ready([]*batchHost{h})) > 0
	t.batch.markStarted(h)
	r.mu.Unlock()
	if !isReady {
		return nil
	}
	result := r.runner.Run(r.ctx, taskrun.Assignment{
		Task: t.task, Title: t.about.Name, Host: h.name, Vars: t.vars, Rescued: t.within.rescue,
		Check: r.playbook.options.Vars.Check || h.input != nil && h.input.Check,
		Item:  func(item *taskrun.Result) { t.reportItem(h, item) },
		Retrying: func(left int) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.emit(event.Event{Kind: event.Retrying, Play: t.play.about, Task: t.about, Hosts: []string{h.name}, RetriesLeft: left})
		},
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	t.handleResult(h, result)
	if t.throttle == 1 {
		t.apply(h, result) // one at a time, each host sees what the one before it set
	}
	return result
}

// apply stores what a result sets and registers: for its host, or under run_once for the whole batch.
func (t *runningTask) apply(h *batchHost, result *taskrun.Result) {
	names := []string{h.name}
	if t.runOnce {
		names = namesOf(each.Where(t.batch.hosts, func(h *batchHost) bool { return !h.unreachable }))
	}
	result.Apply(t.run.world, names)
	for _, name := range result.Added {
		t.batch.addToPlayHosts(name)
	}
}

// applyFailureLimits fails the whole batch where any_errors_fatal, run_once or max_fail_percentage say so.
func (t *runningTask) applyFailureLimits(results []*taskrun.Result) {
	b, failed := t.batch, map[*batchHost]bool{}
	for i, result := range results {
		if result != nil && result.Status.IsFailure() && !result.Ignored {
			failed[t.hosts[i]] = true
		}
	}
	if len(failed) > 0 && (t.anyErrorsFatal || t.isOnceForAll()) {
		failures := 1
		if t.runOnce && t.task.Caught && results[0].Status == record.Failed {
			failures = 2 // as in Ansible, the other hosts miss the next section of the task's own block
		}
		for _, h := range b.hosts {
			if !failed[h] && !h.unreachable && !h.ended {
				h.failures += failures
				h.failedWithOthers = h.failedWithOthers || !h.failed
				b.markFailed(h)
			}
		}
	}
	if t.play.isLinear() && b.exceedsMaxFail() && !b.ended {
		t.run.warn(t.play.source.Place, "more hosts have failed than max_fail_percentage allows, so the run ends")
		b.ended = true
		for _, h := range b.hosts {
			h.failedWithOthers = false
			b.markFailed(h)
		}
	}
}
