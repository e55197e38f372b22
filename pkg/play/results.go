package play

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// handleResult reports a host's result, and notes what it means for the host's next steps.
func (t *runningTask) handleResult(h *batchHost, result *taskrun.Result) {
	h.cutShort = h.cutShort || result.Interrupted && t.run.interrupted()
	if t.run.abortFor([]*batchHost{h}, result.Refusal) {
		return
	}
	if result.Status != record.Skipped && result.Status != record.Unreachable {
		h.tasksRun++
	}
	switch {
	case result.Ignored, result.Status == record.Skipped:
	case result.Status == record.Unreachable:
		h.unreachable = true
		t.batch.hostsChanged()
	case result.Status == record.Failed:
		t.fail(h, result.FailedTask, result.FailedResult, result.Secret)
	case t.task.IsInclude():
		return // reported once for each thing that it brings in
	case result.Changed():
		if t.run.abortFor([]*batchHost{h}, t.notify(h, result)) {
			return
		}
	}
	t.play.report(h.host, t.about, t.recordOf(result))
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
