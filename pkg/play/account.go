package play

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// account counts a host's result, reports it, and notes what it means for the host's next steps.
func (s *step) account(m *member, result *taskrun.Result) {
	if s.abort(result.Refusal) {
		return
	}
	if result.Status != record.Skipped && result.Status != record.Unreachable {
		m.tasksRun++
	}
	r := s.recordOf(m, result)
	switch {
	case result.Ignored:
		m.Ignored++
		m.countOK(result)
	case result.Status == record.Unreachable:
		m.Unreachable++
		m.unreachable = true
		s.hostsChanged()
	case result.Status == record.Failed && s.rescues:
		m.Rescued++
		m.faults++
		failure := value.DictOf("ansible_failed_task", result.FailedTask, "ansible_failed_result", result.FailedResult)
		s.world.Register(m.Host, failure, false)
	case result.Status == record.Failed:
		m.Failed++
		s.fail(m)
	case result.Status == record.Skipped:
		m.Skipped++
	case s.task.IsInclude():
		return // counted once for each thing that it brings in
	default:
		if result.Changed() && s.abort(s.notify(m, result.Notify)) {
			return
		}
		m.countOK(result)
	}
	s.report(r)
}

func (m *member) countOK(result *taskrun.Result) {
	m.OK++
	if result.Changed() {
		m.Changed++
	}
}

// fail starts a host on its way out of the blocks around the step.
func (s *step) fail(m *member) {
	m.faults++
	if s.rescues {
		return
	}
	s.leave(m)
	if !s.cleansUp {
		s.lost++ // Ansible does not count a host that has an always section before it
	}
}

func (s *step) recordOf(m *member, result *taskrun.Result) *record.Record {
	details := record.Details{Delegate: result.Delegate, Ignored: result.Ignored, Item: result.ShownItem()}
	if result.Status == record.Failed {
		details.At = cmp.Or(result.At, s.task.Place).String()
		details.Rescued = s.rescues && !result.Ignored
		details.Hint = result.ShownHint()
	}
	return s.newRecord(m.host, s.heading.name, result.Module, result.Shown(), details)
}

// reportItem is called without the lock.
func (s *step) reportItem(m *member, item *taskrun.Result) {
	if item.Refusal != nil || s.task.IsInclude() && !item.Status.IsFailure() {
		return
	}
	r := s.recordOf(m, item)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report(r)
}

func (s *step) report(r *record.Record) {
	if s.latest != s.heading {
		s.announce(s.heading) // hosts are at different tasks
	}
	s.abort(s.Result(r))
}
