package play

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// account counts a host's result, reports it, and notes what it means for the host's next steps.
func (t *runningTask) account(h *batchHost, result *taskrun.Result) {
	h.cutShort = h.cutShort || result.Interrupted && t.run.interrupted()
	if t.run.abortFor([]*batchHost{h}, result.Refusal) {
		return
	}
	if result.Status != record.Skipped && result.Status != record.Unreachable {
		h.tasksRun++
	}
	switch {
	case result.Ignored:
		h.counts.Ignored++
		h.countOK(result)
	case result.Status == record.Unreachable:
		h.counts.Unreachable++
		h.unreachable = true
		t.batch.hostsChanged()
	case result.Status == record.Failed && t.within.rescue:
		h.counts.Rescued++
		t.fail(h, result.FailedTask, result.FailedResult, result.Secret)
	case result.Status == record.Failed:
		h.counts.Failed++
		t.fail(h, nil, nil, false)
	case result.Status == record.Skipped:
		h.counts.Skipped++
	case t.task.IsInclude():
		return // counted once for each thing that it brings in
	default:
		if result.Changed() && t.run.abortFor([]*batchHost{h}, t.notify(h, result)) {
			return
		}
		h.countOK(result)
	}
	t.play.report(h.host, t.about, t.recordOf(result))
}

func (h *host) countOK(result *taskrun.Result) {
	h.counts.OK++
	if result.Changed() {
		h.counts.Changed++
	}
}

// fail sends a host to the nearest rescue or always section. A rescue gets the failed task and result as variables.
func (t *runningTask) fail(h *batchHost, task, result *value.Dict, isSecret bool) {
	h.failures++
	if t.within.rescue {
		t.run.world.Register(h.name, value.DictOf("ansible_failed_task", task, "ansible_failed_result", result), isSecret)
		return
	}
	t.batch.removeFromPlayHosts(h)
	if !t.within.always {
		t.batch.failedHosts++ // Ansible does not count a host that has an always section before it
	}
}

func (t *runningTask) recordOf(result *taskrun.Result) *record.Record {
	r := &record.Record{Task: t.about.Name, Module: result.Module, Outcome: result.Shown()}
	r.Delegate, r.Ignored, r.Item, r.HidesDiff = result.Delegate, result.Ignored, result.ShownItem(), result.HidesDiff
	if result.Status == record.Failed {
		r.At, r.Hint = cmp.Or(result.At, t.task.Place).String(), result.ShownHint()
		r.Rescued = t.within.rescue && !result.Ignored
	}
	return r
}

// reportItem is called without the lock.
func (t *runningTask) reportItem(h *batchHost, item *taskrun.Result) {
	if item.Refusal != nil || t.task.IsInclude() && !item.Status.IsFailure() {
		return
	}
	r := t.recordOf(item)
	t.run.mu.Lock()
	defer t.run.mu.Unlock()
	t.play.report(h.host, t.about, r)
}
