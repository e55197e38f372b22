package play

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
)

// meta carries out a meta task, which the recap does not count.
func (t *runningTask) meta() {
	switch request := t.task.Meta(); request {
	case playaction.Noop:
	case playaction.FlushHandlers:
		t.batch.flushHandlers(t.applyWhen(t.hosts), t.within)
	case playaction.EndHost, playaction.EndRole, playaction.ResetConnection:
		for _, h := range t.applyWhen(t.hosts) {
			t.batch.metaForHost(request, h)
		}
	case playaction.RefreshInventory:
		t.abort(t.batch.refreshInventory())
	default:
		if len(t.applyWhen(t.hosts[:1])) > 0 {
			t.batch.awaitStart(t.hosts[0])
			t.batch.metaForAll(request)
		}
	}
}

// applyWhen returns the hosts for which the task's conditions hold.
func (t *runningTask) applyWhen(hosts []*batchHost) (chosen []*batchHost) {
	if !t.task.Keywords.Has("when") {
		return hosts
	}
	for _, h := range hosts {
		variables, err := t.run.world.Scope(h.name, t.vars)
		if t.abort(err) {
			return nil
		}
		k := playbook.Reader{Keywords: t.task.Keywords, Scope: variables}
		holds, _, err := k.Holds("when")
		if t.abort(err) {
			return nil
		}
		if holds {
			chosen = append(chosen, h)
		}
	}
	return chosen
}

func (b *batch) metaForHost(request string, h *batchHost) {
	switch request {
	case playaction.EndHost:
		h.ended = true
		b.removeFromPlayHosts(h)
	case playaction.EndRole:
		h.endedRole = true
	case playaction.ResetConnection:
		b.run.runtime.Executor.Reset(h.name)
	}
}

// metaForAll does what the first host to reach the task decides for the whole batch.
func (b *batch) metaForAll(request string) {
	switch request {
	case playaction.EndPlay:
		b.ended, b.play.ended = true, true
	case playaction.EndBatch:
		b.ended = true
	case playaction.ClearFacts:
		for _, h := range b.hosts {
			b.run.world.ClearFacts(h.name)
		}
	case playaction.ClearHostErrors:
		for _, h := range b.hosts {
			// A host that failed is back for the next play. One that was unreachable, or that is
			// in an always section, is back at once.
			h.timesCleared++
			h.ended = h.ended || h.failures > 0
			h.failures, h.failed, h.unreachable = 0, false, false
		}
		b.failedHosts = 0
		b.hostsChanged()
	}
}
