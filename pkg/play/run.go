package play

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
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
	// Header, if set, is told of each "PLAY", "TASK" and "HANDLER" before its results.
	Header func(kind, name string)
	// Expect, if set, is told how many hosts are about to run a task.
	Expect func(hosts int)
	// Retrying, if set, is told when a host's task is to be tried again, and how many tries are left.
	// Calls may overlap.
	Retrying func(host string, left int)
	// Result gets a record for each thing that the recap counts, and one with an item field for
	// each item of a loop. Calls never overlap. An error ends the run.
	Result func(*record.Record) error
}

// Recap is what became of a host. The counts are those of Ansible's recap.
type Recap struct {
	Host                                                        string
	OK, Changed, Unreachable, Failed, Skipped, Rescued, Ignored int
	// Status is Failed or Unreachable if the host ended so, and otherwise OK. It can differ from
	// the counts: a play may clear a host's errors, or give up on a host that had none.
	Status record.Status
}

// host is what is known of a host across plays.
type host struct {
	Recap
	input               *record.Record // nil for localhost and added hosts
	failed, unreachable bool
}

// run is a playbook in progress.
//
// All scheduling happens with mu held. It is let go only while tasks run, so the code that steers
// a play reads as if it were alone, under the free strategy too.
type run struct {
	*Playbook
	Runtime
	ctx    context.Context
	runner *taskrun.Runner
	slots  chan struct{} // one for each fork

	mu        sync.Mutex
	hosts     map[string]*host
	startAt   string // the task to skip to; empty once it has been reached
	latest    heading
	downInAll int   // hosts that have failed or become unreachable, as of the last batch
	err       error // what ended the run
}

// Run runs the plays and returns a recap for each host that took part, sorted by name.
// A host's failure is no error. Cancelling ctx ends the jobs that are running.
func (p *Playbook) Run(ctx context.Context, rt Runtime) ([]Recap, error) {
	rt.Forks = max(rt.Forks, 1)
	r := &run{
		Playbook: p, Runtime: rt, ctx: ctx, slots: make(chan struct{}, rt.Forks),
		hosts: map[string]*host{}, startAt: p.options.StartAtTask,
		runner: &taskrun.Runner{
			World: p.world, Builder: p.builder, Executor: rt.Executor, Log: p.options.Vars.Log,
			Access: p.options.Vars.Access, Diff: p.options.Vars.Diff, Drain: rt.Drain, Prompt: rt.Prompt, Retrying: rt.Retrying,
		},
	}
	if err := p.checkStart(); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.passOnFailures()
	for _, play := range p.plays {
		if r.err != nil || !r.runPlay(play) {
			break
		}
	}
	return r.recaps(), r.err
}

func (p *Playbook) checkStart() error {
	pattern := p.options.StartAtTask
	if pattern == "" || slices.ContainsFunc(p.plays, func(play *playbook.Play) bool { return startsIn(play, pattern) }) {
		return nil
	}
	err := fmt.Errorf("no task matches %q", pattern)
	return diag.WithHint(err, "--list-tasks shows the names; a run cannot start inside an include")
}

func (r *run) passOnFailures() {
	for _, earlier := range r.failed {
		h := r.host(earlier.Host)
		if h.unreachable = earlier.Status == record.Unreachable; h.unreachable {
			h.Unreachable++
		} else {
			h.failed = true
			h.Failed++
		}
		r.abort(r.Result(earlier))
	}
}

func (r *run) host(name string) *host {
	h := r.hosts[name]
	if h == nil {
		h = &host{Recap: Recap{Host: name}, input: r.input[name]}
		r.hosts[name] = h
	}
	return h
}

// abort ends the run if err is one. It reports whether it is.
func (r *run) abort(err error) bool {
	if r.err == nil {
		r.err = err
	}
	return err != nil
}

func (r *run) interrupted() bool {
	return r.runner.Draining() || r.ctx.Err() != nil
}

// heading is what stands above results on a terminal.
type heading struct{ kind, name string }

func (r *run) announce(h heading) {
	if r.latest = h; r.Header != nil {
		r.Header(h.kind, h.name)
	}
}

func (r *run) warn(place diag.Place, message string) {
	r.world.Files().Warn(place.Wrap(errors.New(message)).Error())
}

func (r *run) recaps() []Recap {
	var recaps []Recap
	for _, h := range slices.SortedFunc(maps.Values(r.hosts), func(a, b *host) int { return strings.Compare(a.Host, b.Host) }) {
		tookPart := h.Recap != Recap{Host: h.Host}
		switch {
		case h.unreachable:
			h.Status = record.Unreachable
		case h.failed:
			h.Status = record.Failed
		case tookPart:
			h.Status = record.OK
		default:
			continue
		}
		recaps = append(recaps, h.Recap)
	}
	return recaps
}
