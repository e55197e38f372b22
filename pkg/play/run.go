package play

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/taskrun"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// Runtime says how tasks are run and where their results go.
type Runtime struct {
	Executor remote.Executor
	// Forks is how many hosts may be busy at once; at least one is.
	Forks int
	// Serial, if given, replaces each play's serial keyword.
	Serial remote.Share
	// MaxFail, if given, is how many hosts may fail or be unreachable before no further batch begins.
	MaxFail remote.Share
	// Drain is closed to start nothing new. Hosts with tasks left are then reported as not run.
	Drain <-chan struct{}
	// Prompt asks for vars_prompt and pause. It is nil if there is no one to ask.
	Prompt func(question string, secret bool) (string, error)
	// Step, if not nil, asks before each task whether to run it.
	Step func(question string, secret bool) (string, error)
	// Sinks are each told of every event. There is a result for each thing that the recap counts,
	// and one with an Item for each item of a loop.
	Sinks []event.Sink
	// Screen is where Ansible's callback plugins print.
	Screen event.Screen

	// The remaining fields are optional, and together act as one more sink.

	// Header is told of each "PLAY", "TASK" and "HANDLER" before its results.
	Header func(kind, name string)
	// Expect is told how many hosts are about to run a task.
	Expect func(hosts int)
	// Retrying is told when a host's task is to be tried again, and how many tries are left.
	Retrying func(host string, left int)
	// Result gets the record of each result. An error ends the run.
	Result func(*record.Record) error
}

// Recap is what became of a host. Its fields are those of [event.Recap].
type Recap event.Recap

// host is what is known of a host across plays.
type host struct {
	name                string
	input               *record.Record // nil for localhost and added hosts
	counts              event.Recap
	failed, unreachable bool
	unfinished          bool // it had tasks left when the run ended
}

func (h *host) isDown() bool {
	return h.failed || h.unreachable
}

// run is a playbook in progress.
//
// All scheduling happens with mu held. It is released only while tasks run, so the code that steers
// a play needs no further locking, under the free strategy either.
type run struct {
	playbook *Playbook
	world    *scope.World
	runtime  Runtime
	ctx      context.Context
	runner   *taskrun.Runner
	slots    chan struct{} // one for each fork

	mu      sync.Mutex
	hosts   map[string]*host
	tasks   []*playbook.Task // those that have started, in the order of their ids
	taskIDs map[*playbook.Task]int
	startAt string // the task to skip to; empty once it has been reached
	// rescued has the hosts that the latest batch failed along with another, and then rescued.
	// As in Ansible they are left out of later plays, but have not failed if none follows.
	rescued     []*host
	hostsDown   int   // how many have failed or become unreachable, as of the last batch
	tooManyDown bool  // for Runtime.MaxFail
	stopped     bool  // failures have ended the run
	err         error // what ended the run
}

// Run runs the plays and returns a recap for each host that took part, sorted by name, even with an error.
// A host's failure is no error. Cancelling ctx ends the jobs and lookups that are running.
func (p *Playbook) Run(ctx context.Context, rt Runtime) ([]Recap, error) {
	if err := p.checkStart(); err != nil {
		return nil, err
	}
	p.world.Context = ctx
	rt.Forks, rt.Sinks = max(rt.Forks, 1), append(slices.Clip(rt.Sinks), rt.callbacks())
	r := &run{
		playbook: p, world: p.world, runtime: rt, ctx: ctx, slots: make(chan struct{}, rt.Forks),
		hosts: map[string]*host{}, taskIDs: map[*playbook.Task]int{}, startAt: p.options.StartAtTask,
		runner: &taskrun.Runner{
			World: p.world, Builder: p.builder, Executor: rt.Executor, Log: p.options.Vars.Log,
			Drain: rt.Drain, Prompt: rt.Prompt, ShowsArguments: p.options.Payload.Verbosity >= 3,
		},
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.startCallbacks().Close()
	r.emit(event.Event{Kind: event.RunStarted})
	r.reportEarlierFailures()
	for i, play := range p.plays {
		r.newPlay(i+1, play).runBatches()
	}
	recaps := r.end()
	return recaps, r.err
}

// reportEarlierFailures passes on the records of the hosts that failed in an earlier stage.
func (r *run) reportEarlierFailures() {
	for _, earlier := range r.playbook.failed {
		h := r.host(earlier.Host)
		h.failed = h.failed || earlier.Status == record.Failed
		h.unreachable = h.unreachable || earlier.Status == record.Unreachable
		h.counts.Count(earlier)
		r.emit(event.Event{Kind: event.Result, Hosts: []string{h.name}, Record: earlier})
	}
}

func (r *run) host(name string) *host {
	h := r.hosts[name]
	if h == nil {
		h = &host{name: name, input: r.playbook.input[name]}
		r.hosts[name] = h
	}
	return h
}

// abort ends the run if err is not nil, and reports whether it did.
func (r *run) abort(err error) bool {
	r.err = cmp.Or(r.err, err)
	return err != nil
}

func (r *run) interrupted() bool {
	return await.IsClosed(r.runtime.Drain) || r.ctx.Err() != nil
}

func (r *run) warn(place diag.Place, message string) {
	r.world.Files().Warn(place.Wrap(errors.New(message)).Error())
}

// end tells the sinks what became of each host, and returns the same.
func (r *run) end() (recaps []Recap) {
	for _, h := range r.rescued {
		h.failed = false
	}
	ended := event.Event{Kind: event.RunEnded, Err: r.err}
	for _, name := range slices.Sorted(maps.Keys(r.hosts)) {
		h := r.hosts[name]
		if h.unfinished {
			ended.Unfinished = append(ended.Unfinished, name)
		}
		recap := h.counts
		recap.Host, recap.Status = name, record.OK
		switch {
		case h.unreachable:
			recap.Status = record.Unreachable
		case h.failed:
			recap.Status = record.Failed
		case h.counts == event.Recap{}:
			continue
		}
		ended.Recaps, recaps = append(ended.Recaps, recap), append(recaps, Recap(recap))
	}
	r.emit(ended)
	return recaps
}
