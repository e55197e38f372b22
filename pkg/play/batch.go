package play

import (
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/project"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
)

// batch is the hosts that go through a play together.
type batch struct {
	*playRun
	members  []*member
	public   []*project.Role
	named    []*project.Role // in role_names
	handlers handlers
	// base holds the variables that every task starts from; nil when they must be worked out again.
	base        *scope.Task
	throttles   map[string]chan struct{} // by a task's place
	lost        int                      // hosts that count towards max_fail_percentage
	newlyDown   int                      // hosts that failed or became unreachable here; known at the end
	isBatchOver bool
}

// member is a host's state within a batch.
type member struct {
	*host
	// faults is above zero while a failure makes its way out through the blocks. Each rescue or
	// always takes up one, so a host with two passes over the first that it meets.
	faults   int
	pardons  int  // how often clear_host_errors has run
	ended    bool // by end_host, or by an earlier play
	leaving  bool // its role, by end_role
	cutShort bool // by an interruption

	tasksRun  int
	rolesDone map[string]bool
	notified  []string
	pending   map[*playbook.Task]bool
}

// frame is what the blocks around a step would do about its failure.
type frame struct {
	rescues, cleansUp bool
	flushing          bool
}

func (p *playRun) newBatch(names []string) *batch {
	b := &batch{playRun: p, public: p.play.Public, named: p.play.Named, throttles: map[string]chan struct{}{}}
	b.handlers.add(p.play.Handlers)
	for _, name := range names {
		h := p.host(name)
		b.members = append(b.members, &member{host: h, ended: h.failed})
	}
	return b
}

// runAll runs the play on the batch, and reports whether anything may follow it.
func (b *batch) runAll() bool {
	b.announce(heading{"PLAY", b.title})
	downBefore := b.down()
	steps, reached := b.plan()
	if !reached {
		return true
	}
	if b.strategy == "linear" {
		b.sections(steps, b.members)
	} else {
		b.runFreely(steps)
	}
	for _, m := range b.members {
		if m.faults > 0 {
			b.giveUp(m)
		}
	}
	b.newlyDown = b.down() - downBefore
	return b.err == nil && !b.exceeded() && b.newlyDown < len(b.members)
}

func (b *batch) down() (n int) {
	for _, m := range b.members {
		if m.failed || m.unreachable {
			n++
		}
	}
	return n
}

func (b *batch) exceeded() bool {
	return float64(b.lost)/float64(len(b.members)) > b.maxFail/100
}

// runFreely lets each host go through the play at its own pace.
func (b *batch) runFreely(sections [3][]playbook.Step) {
	atOnce := len(b.members)
	if b.strategy == "host_pinned" {
		atOnce = b.Forks
	}
	b.inParallel(len(b.members), atOnce, func(i int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.sections(sections, b.members[i:i+1])
	})
}

// inParallel calls do for 0 to n-1, starting them in order, with the lock let go.
func (b *batch) inParallel(n, atOnce int, do func(i int)) {
	b.mu.Unlock()
	defer b.mu.Lock()
	if n == 1 {
		do(0)
		return
	}
	next := make(chan int, n)
	for i := range n {
		next <- i
	}
	close(next)
	var workers sync.WaitGroup
	for range min(n, atOnce) {
		workers.Go(func() {
			for i := range next {
				do(i)
			}
		})
	}
	workers.Wait()
}

func (b *batch) sections(sections [3][]playbook.Step, hosts []*member) {
	b.steps(b.play.Setup, hosts, frame{})
	for _, section := range sections {
		if !b.forces {
			b.steps(section, hosts, frame{})
			b.flush(hosts, frame{})
			continue
		}
		entered := b.inPlay(hosts)
		b.steps(section, entered, frame{cleansUp: true})
		b.regardless(entered, func() { b.flush(entered, frame{}) })
	}
}

// inPlay returns the hosts that have neither failed nor left. Those that are unreachable stay
// among them, because clear_host_errors may bring them back.
func (b *batch) inPlay(hosts []*member) []*member {
	return filter(hosts, func(m *member) bool { return m.faults == 0 && !m.ended && !m.leaving })
}

// ready returns the hosts that run the next step.
func (b *batch) ready(hosts []*member) []*member {
	if b.isBatchOver || b.err != nil {
		return nil
	}
	ready := filter(b.inPlay(hosts), func(m *member) bool { return !m.unreachable })
	if !b.interrupted() {
		return ready
	}
	for _, m := range ready {
		m.cutShort = true
	}
	return nil
}

func filter(hosts []*member, keep func(*member) bool) []*member {
	if !slices.ContainsFunc(hosts, func(m *member) bool { return !keep(m) }) {
		return hosts
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(m *member) bool { return !keep(m) })
}

func (b *batch) steps(steps []playbook.Step, hosts []*member, f frame) {
	for _, step := range steps {
		ready := b.ready(hosts)
		if len(ready) == 0 {
			return
		}
		switch step := step.(type) {
		case *playbook.Task:
			b.runTask(step, ready, f)
		case *playbook.Block:
			if step.Role != nil {
				b.role(step, b.inPlay(hosts), f)
			} else {
				b.block(step, b.inPlay(hosts), f)
			}
		}
	}
}

func (b *batch) block(block *playbook.Block, hosts []*member, outer frame) {
	guarded := outer
	guarded.cleansUp = outer.cleansUp || len(block.Always) > 0
	inner := guarded
	inner.rescues = outer.rescues || len(block.Rescue) > 0
	b.steps(block.Steps, hosts, inner)
	if len(block.Rescue) > 0 {
		b.steps(block.Rescue, takeUpFaults(hosts), guarded)
	}
	if len(block.Always) > 0 {
		b.regardless(hosts, func() { b.steps(block.Always, hosts, outer) })
	}
}

// takeUpFaults returns the hosts that have failed, each with one fault less.
func takeUpFaults(hosts []*member) []*member {
	failed := filter(hosts, func(m *member) bool { return m.faults > 0 })
	for _, m := range failed {
		m.faults--
	}
	return failed
}

// regardless lets failed hosts take part in something, after which they have still failed,
// unless it cleared their errors.
func (b *batch) regardless(hosts []*member, do func()) {
	failed := takeUpFaults(hosts)
	pardons := make([]int, len(failed))
	for i, m := range failed {
		pardons[i] = m.pardons
	}
	do()
	for i, m := range failed {
		if m.pardons == pardons[i] {
			m.faults = max(m.faults, 1)
		}
	}
}

// role runs a role's tasks on the hosts that have not been through the same use of it.
func (b *batch) role(block *playbook.Block, hosts []*member, f frame) {
	use := block.Role
	hosts = filter(hosts, func(m *member) bool { return use.Repeats || !m.rolesDone[use.Key] })
	before := make([]int, len(hosts))
	for i, m := range hosts {
		before[i] = m.tasksRun
	}
	b.steps(block.Steps, hosts, f)
	for i, m := range hosts {
		m.leaving = false
		if m.faults > 0 || m.tasksRun == before[i] {
			continue // a role in which all was skipped has not run
		}
		if m.rolesDone == nil {
			m.rolesDone = map[string]bool{}
		}
		m.rolesDone[use.Key] = true
	}
}
