package play

import (
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
)

// enclosure is what surrounds a step.
type enclosure struct {
	rescue, always bool // a section of this kind would follow its failure
	handler        bool // it runs in a flush of handlers
}

// runSections runs pre_tasks, then roles and tasks, then post_tasks, each followed by its handlers.
func (b *batch) runSections(sections [3][]playbook.Step, hosts []*batchHost) {
	b.runSteps(b.play.source.Setup, hosts, enclosure{})
	for _, section := range sections {
		if !b.play.forceHandlers {
			b.runSteps(section, hosts, enclosure{})
			b.flushHandlers(hosts, enclosure{})
			continue
		}
		entered := inPlay(hosts)
		b.runSteps(section, entered, enclosure{always: true})
		despiteFailures(entered, func() { b.flushHandlers(entered, enclosure{}) })
	}
}

func (b *batch) runSteps(steps []playbook.Step, hosts []*batchHost, within enclosure) {
	for _, step := range steps {
		ready := b.ready(hosts)
		if len(ready) == 0 {
			return
		}
		switch step := step.(type) {
		case *playbook.Task:
			b.runTask(step, ready, within)
		case *playbook.Block:
			if step.Role != nil {
				b.runRole(step, inPlay(hosts), within)
			} else {
				b.runBlock(step, inPlay(hosts), within)
			}
		}
	}
}

func (b *batch) runBlock(block *playbook.Block, hosts []*batchHost, outer enclosure) {
	aroundRescue := outer
	aroundRescue.always = outer.always || len(block.Always) > 0
	inner := aroundRescue
	inner.rescue = outer.rescue || len(block.Rescue) > 0
	b.runSteps(block.Steps, hosts, inner)
	if len(block.Rescue) > 0 {
		b.runSteps(block.Rescue, catchFailures(hosts), aroundRescue)
	}
	if len(block.Always) > 0 {
		despiteFailures(hosts, func() { b.runSteps(block.Always, hosts, outer) })
	}
}

// catchFailures returns the hosts that have failed, each with one failure less.
func catchFailures(hosts []*batchHost) []*batchHost {
	failed := each.Where(hosts, func(h *batchHost) bool { return h.failures > 0 })
	for _, h := range failed {
		h.failures--
	}
	return failed
}

// despiteFailures lets failed hosts take part in do. Afterwards they have still failed, unless it cleared their errors.
func despiteFailures(hosts []*batchHost, do func()) {
	failed := catchFailures(hosts)
	cleared := each.Map(failed, func(h *batchHost) int { return h.timesCleared })
	do()
	for i, h := range failed {
		if h.timesCleared == cleared[i] {
			h.failures = max(h.failures, 1)
		}
	}
}

// runRole runs a role's tasks on the hosts that have not been through the same use of it.
func (b *batch) runRole(block *playbook.Block, hosts []*batchHost, within enclosure) {
	use := block.Role
	hosts = each.Where(hosts, func(h *batchHost) bool { return use.Repeats || !h.rolesDone[use.Key] })
	before := each.Map(hosts, func(h *batchHost) int { return h.tasksRun })
	b.runSteps(block.Steps, hosts, within)
	for i, h := range hosts {
		h.endedRole = false
		if h.failures == 0 && h.tasksRun > before[i] { // a role in which all was skipped has not run
			h.rolesDone[use.Key] = true
		}
	}
}
