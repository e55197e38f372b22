package play

import (
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
)

// batch is the hosts that go through a play together.
type batch struct {
	run         *run
	play        *runningPlay
	hosts       []*batchHost
	publicRoles []*playbook.Role
	namedRoles  []*playbook.Role // in role_names
	handlers    handlers
	// base holds the variables that every task starts from; nil when they must be worked out again.
	base        *scope.TaskVars
	throttles   map[string]chan struct{} // by a task's place
	failedHosts int                      // those that count towards max_fail_percentage
	// starting waits, under the free strategy, for the first hosts to reach a task.
	starting  sync.WaitGroup
	ended     bool // by end_batch, end_play or max_fail_percentage
	continues bool // without asking for each step
}

// batchHost is a host's state within a batch.
type batchHost struct {
	*host
	// failures is above zero while the host skips ahead to a rescue or always section. Each such section
	// takes one away, so a host with two skips the first section as well.
	failures         int
	timesCleared     int  // by clear_host_errors
	ended            bool // by end_host, or by a failure in an earlier play
	endedRole        bool // by end_role
	failedWithOthers bool // it was failed only along with another host
	isStarting       bool // see batch.starting
	cutShort         bool // the run ended while it had work left

	tasksRun  int
	rolesDone map[string]bool
	notified  []string
	pending   map[*playbook.Task]bool
}

func (p *runningPlay) newBatch(names []string) *batch {
	b := &batch{run: p.run, play: p, publicRoles: p.source.Public, namedRoles: p.source.Named, throttles: map[string]chan struct{}{}}
	b.handlers.add(p.source.Handlers)
	for _, name := range names {
		h := p.run.host(name)
		b.hosts = append(b.hosts, &batchHost{host: h, ended: h.failed, rolesDone: map[string]bool{}, pending: map[*playbook.Task]bool{}})
	}
	return b
}

// runPlay runs the play on the batch, and returns how many hosts failed or became unreachable in it.
func (b *batch) runPlay() (newlyDown int) {
	b.run.emit(event.Event{Kind: event.PlayStarted, Play: b.play.about, Hosts: namesOf(b.hosts)})
	defer b.run.emit(event.Event{Kind: event.PlayEnded, Play: b.play.about})
	sections, reached := b.sectionsToRun()
	if !reached {
		return 0
	}
	downBefore := len(each.Where(b.hosts, (*batchHost).isDown))
	if b.play.isLinear() {
		b.runSections(sections, b.hosts)
	} else {
		b.runFreely(sections)
	}
	b.run.rescued = nil
	for _, h := range b.hosts {
		if h.failures > 0 {
			b.markFailed(h)
		} else if h.failedWithOthers {
			b.run.rescued = append(b.run.rescued, h.host)
		}
	}
	return len(each.Where(b.hosts, (*batchHost).isDown)) - downBefore
}

func (b *batch) exceedsMaxFail() bool {
	return float64(b.failedHosts)/float64(len(b.hosts)) > b.play.maxFailPercentage/100
}

// runFreely lets each host go through the play at its own pace.
func (b *batch) runFreely(sections [3][]playbook.Step) {
	atOnce := len(b.hosts)
	if b.play.about.Strategy == "host_pinned" {
		atOnce = b.run.runtime.Forks
	}
	for _, h := range b.hosts[:min(len(b.hosts), b.run.runtime.Forks)] {
		h.isStarting = true
		b.starting.Add(1)
	}
	b.run.inParallel(len(b.hosts), atOnce, func(i int) {
		b.run.mu.Lock()
		defer b.run.mu.Unlock()
		b.runSections(sections, b.hosts[i:i+1])
		b.markStarted(b.hosts[i])
	})
}

func (b *batch) markStarted(h *batchHost) {
	if h.isStarting {
		h.isStarting = false
		b.starting.Done()
	}
}

// awaitStart keeps a host that ends the play from overtaking the others' first task, which Ansible starts on all at once.
func (b *batch) awaitStart(h *batchHost) {
	b.markStarted(h)
	b.run.mu.Unlock()
	defer b.run.mu.Lock()
	b.starting.Wait()
}

// inParallel calls do for 0 to n-1, starting them in order, with the lock released.
func (r *run) inParallel(n, atOnce int, do func(i int)) {
	r.mu.Unlock()
	defer r.mu.Lock()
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

// inPlay returns the hosts that have neither failed nor ended. Those that are unreachable stay
// among them, because clear_host_errors may bring them back.
func inPlay(hosts []*batchHost) []*batchHost {
	return each.Where(hosts, func(h *batchHost) bool { return h.failures == 0 && !h.ended && !h.endedRole })
}

// ready returns the hosts that run the next step.
func (b *batch) ready(hosts []*batchHost) []*batchHost {
	if b.ended {
		return nil
	}
	ready := each.Where(inPlay(hosts), func(h *batchHost) bool { return !h.unreachable })
	if !b.run.isOver() {
		return ready
	}
	for _, h := range ready {
		h.cutShort = true
	}
	return nil
}

func namesOf(hosts []*batchHost) []string {
	return each.Map(hosts, func(h *batchHost) string { return h.name })
}
