package remote

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// dispatcher gives each host's records their turn. One goroutine drives it; jobs run in others.
type dispatcher struct {
	Schedule
	executor Executor
	emit     func(*record.Record) error
	endings  chan ending

	lanes   map[string]*lane // of the hosts that have records in hand
	waiting []*lane          // for a free fork
	running int
	backlog int

	failed   map[string]bool
	batch    batch
	emitErr  error
	deadline <-chan time.Time // for the rest of the input, once the run has been given up
}

// lane is one host's queue.
type lane struct {
	host     string
	records  []*record.Record
	hasBegun bool
}

// batch is what a percentage of MaxFail applies to.
type batch struct{ size, failedBefore int }

// ending says that a lane's job is over and its result is out.
type ending struct {
	lane      *lane
	hasFailed bool
	emitErr   error
}

func newDispatcher(s Schedule, executor Executor, emit func(*record.Record) error) *dispatcher {
	return &dispatcher{
		Schedule: s, executor: executor, emit: emit, endings: make(chan ending),
		lanes: map[string]*lane{}, failed: map[string]bool{},
	}
}

// beginBatch starts a new count of failures, unless there have been too many already.
func (d *dispatcher) beginBatch(size int) {
	if !d.tooManyFailed() {
		d.batch = batch{size, len(d.failed)}
	}
}

func (d *dispatcher) tooManyFailed() bool {
	return d.MaxFail.IsExceededBy(len(d.failed), len(d.failed)-d.batch.failedBefore, d.batch.size)
}

func (d *dispatcher) add(ctx context.Context, r *record.Record) {
	l := d.lanes[r.Host]
	if l == nil {
		l = &lane{host: r.Host}
		d.lanes[r.Host] = l
		d.waiting = append(d.waiting, l)
	}
	l.records = append(l.records, r)
	d.backlog++
	d.fill(ctx)
}

func (d *dispatcher) fill(ctx context.Context) {
	for len(d.waiting) > 0 && d.running < max(d.Forks, 1) {
		l := d.waiting[0]
		d.waiting = d.waiting[1:]
		d.advance(ctx, l)
	}
}

// advance starts a lane's next job, after answering the records ahead of it that need no host.
func (d *dispatcher) advance(ctx context.Context, l *lane) {
	for len(l.records) > 0 {
		r := l.records[0]
		l.records[0], l.records = nil, l.records[1:]
		d.backlog--
		if r.Job != nil && !r.Status.IsFailure() {
			reason := d.reasonNotToRun(ctx, l)
			if reason == "" {
				d.start(ctx, l, r)
				return
			}
			r = r.Finish(notRun(reason))
			r.Started = time.Now()
		} else if r.HasFailed() {
			d.failed[l.host] = true
		}
		d.emitErr = cmp.Or(d.emitErr, d.emit(r))
	}
	delete(d.lanes, l.host)
}

// reasonNotToRun says why a lane's next job must not run, if so.
func (d *dispatcher) reasonNotToRun(ctx context.Context, l *lane) string {
	switch {
	case d.isInterrupted(ctx):
		return interrupted
	case d.failed[l.host] && !d.KeepGoing:
		return "an earlier job failed on this host"
	case d.tooManyFailed() && !l.hasBegun:
		limit, _ := d.MaxFail.MarshalText()
		return fmt.Sprintf("more hosts failed than --max-fail %s allows", limit)
	}
	return ""
}

func (d *dispatcher) isInterrupted(ctx context.Context) bool {
	return await.IsClosed(d.Drain) || ctx.Err() != nil || d.emitErr != nil
}

// start runs a job. Its fork stays taken until the result is out, so a slow reader slows the run.
func (d *dispatcher) start(ctx context.Context, l *lane, r *record.Record) {
	d.running++
	l.hasBegun = true
	go func() {
		started := time.Now()
		done := r.Finish(d.executor.Run(ctx, r.Host, r.Job))
		done.Started = started
		d.endings <- ending{l, done.HasFailed(), d.emit(done)}
	}()
}

// end lets the lane keep its fork, and so its warm connection, while it has records.
func (d *dispatcher) end(ctx context.Context, e ending) {
	d.running--
	if e.hasFailed {
		d.failed[e.lane.host] = true
	}
	d.emitErr = cmp.Or(d.emitErr, e.emitErr)
	d.advance(ctx, e.lane)
	d.fill(ctx)
}

func (d *dispatcher) wait(ctx context.Context) {
	for d.running > 0 {
		d.end(ctx, <-d.endings)
	}
}
