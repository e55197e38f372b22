package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

const (
	// maxBacklog bounds the records that are read ahead of a stream's running jobs.
	maxBacklog = 2048
	// inputGrace is how long an interrupted run waits for more records to report as not run.
	inputGrace = time.Second
)

// Schedule says how to work through a stream of jobs.
type Schedule struct {
	Forks int // hosts at a time; at least one
	// KeepGoing runs a host's later jobs although one has failed.
	KeepGoing bool
	// Serial is the size of a batch. All of a batch's jobs end before the next batch starts.
	Serial Share
	// MaxFail is how many hosts may fail before no further host is begun: N in all, or N% of a batch.
	MaxFail Share
	// Drain, once closed, lets running jobs finish and has the rest reported as not run.
	Drain <-chan struct{}
	// ReadAll goes on reading after an error from emit, so that every job is reported as not run.
	// Without it, Run soon gives up on the input, which may have no end.
	ReadAll bool
	Log     *slog.Logger
}

type input struct {
	record *record.Record
	err    error
}

// Run calls emit once for each record, with its result, as that arrives; calls may overlap, but
// those for one host keep the input's order. A record that has its result already is passed on.
//
// Jobs start while the input is read, unless Serial or MaxFail is given. At an error in the input,
// Run sees through the jobs that it has taken on; one from emit acts as Drain does.
func (s Schedule) Run(ctx context.Context, executor Executor, records iter.Seq2[*record.Record, error], emit func(*record.Record) error) error {
	stop := make(chan struct{})
	defer close(stop)
	inputs := make(chan input)
	go feed(records, inputs, stop)
	d := newDispatcher(s, executor, emit)
	if s.Serial.isGiven || s.MaxFail.isGiven {
		return d.runBatches(ctx, inputs)
	}
	return d.stream(ctx, inputs)
}

func feed(records iter.Seq2[*record.Record, error], inputs chan<- input, stop <-chan struct{}) {
	defer close(inputs)
	var payload *record.Payload
	for r, err := range records {
		if err == nil {
			err = checkRunnable(r)
		}
		if err == nil && r.Job != nil && r.Job.Payload != nil {
			// Waiting jobs share one copy of an inline payload.
			if next := r.Job.Payload; payload != nil && bytes.Equal(next.Data, payload.Data) {
				next.Data = payload.Data
			}
			payload = r.Job.Payload
		}
		select {
		case inputs <- input{r, err}:
		case <-stop:
			return
		}
		if err != nil {
			return
		}
	}
}

func checkRunnable(r *record.Record) error {
	switch {
	case r.Status.IsFailure():
		return nil
	case r.Partial:
		return diag.WithHint(fmt.Errorf("%s: the record is partial, and only good to read", r.Host), "build it without --redact or --var")
	case r.Job == nil && r.Status == "":
		return diag.WithHint(fmt.Errorf("%s: the record holds no job", r.Host), "put payload-build before remote-exec")
	}
	return nil
}

// next waits for the next input, and meanwhile deals with the jobs that end. It reports false at
// the input's end. Since that may never come, an interrupted run gives up on an input that is
// silent, and one that was cancelled or has lost its reader gives up soon in any case.
func (d *dispatcher) next(ctx context.Context, inputs <-chan input) (input, bool) {
	for {
		drain, cancelled := d.Drain, ctx.Done()
		var silence <-chan time.Time
		if await.IsClosed(d.Drain) || ctx.Err() != nil {
			drain = nil
			if d.running == 0 {
				silence = time.After(inputGrace)
			}
		}
		if ctx.Err() != nil {
			cancelled = nil
		}
		if d.deadline == nil && d.running == 0 && (ctx.Err() != nil || d.emitErr != nil && !d.ReadAll) {
			d.deadline = time.After(inputGrace)
		}
		select {
		case in, more := <-inputs:
			return in, more
		case ending := <-d.endings:
			d.end(ctx, ending)
		case <-drain:
		case <-cancelled:
		case <-silence:
			return input{err: errCutShort}, true
		case <-d.deadline:
			return input{err: errCutShort}, true
		}
	}
}

var errCutShort = errors.New("interrupted before the input ended")

// stream starts jobs as they are read.
func (d *dispatcher) stream(ctx context.Context, inputs <-chan input) error {
	for {
		for d.backlog >= maxBacklog && d.running > 0 {
			d.end(ctx, <-d.endings)
		}
		in, more := d.next(ctx, inputs)
		if !more || in.err != nil {
			d.wait(ctx)
			return cmp.Or(d.emitErr, in.err)
		}
		d.add(ctx, in.record)
	}
}

// runBatches reads the whole input first, and then runs it batch by batch.
func (d *dispatcher) runBatches(ctx context.Context, inputs <-chan input) error {
	var hosts []string
	byHost := map[string][]*record.Record{}
	isKept := false
	in, more := d.next(ctx, inputs)
	for ; more && in.err == nil; in, more = d.next(ctx, inputs) {
		r := in.record
		if byHost[r.Host] == nil {
			hosts = append(hosts, r.Host)
		}
		byHost[r.Host] = append(byHost[r.Host], r)
		isKept = isKept || r.Kept
	}
	if in.err != nil && !d.isInterrupted(ctx) {
		return in.err
	}
	if isKept && d.Log != nil {
		d.Log.Warn("--serial and --max-fail see only this stage: a later stage's health check cannot stop it",
			"hint", "for a rolling change with checks, use play-run with serial")
	}
	size := len(hosts)
	if d.Serial.isGiven && d.Serial.amount > 0 {
		size = d.Serial.of(len(hosts))
	}
	for batch := range slices.Chunk(hosts, max(size, 1)) {
		d.beginBatch(len(batch))
		for _, host := range batch {
			for _, r := range byHost[host] {
				d.add(ctx, r)
			}
			delete(byHost, host)
		}
		d.wait(ctx)
	}
	return cmp.Or(d.emitErr, in.err)
}
