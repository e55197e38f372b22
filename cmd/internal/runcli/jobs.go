package runcli

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// RunJobs runs the jobs of stdin, and tells the sinks of them as a playbook would of its tasks.
func (r *Run) RunJobs(schedule remote.Schedule) error {
	jobs := &jobEvents{sinks: r.Sinks(), recaps: map[string]*event.Recap{}, left: map[string]int{}, failed: map[string]bool{}}
	var readAll atomic.Bool
	records := func(yield func(*record.Record, error) bool) {
		for next, err := range r.session.Records() {
			if err == nil {
				jobs.read(next)
			}
			if !yield(next, err) {
				return
			}
		}
		readAll.Store(true)
	}
	schedule.ReadAll = r.retryFile != ""
	err := schedule.Run(r.session.Context, r.Executor, records, jobs.result)
	if err != nil && jobs.isEmpty() {
		return err // and the retry file still says what an earlier run left
	}
	endErr := jobs.end()
	if !readAll.Load() && (r.retryFile != "" || errors.Is(err, cli.ErrClosedPipe)) {
		r.session.Raise(cli.ExitFailed)
		r.session.Report(errors.New("the input was not read to its end, so further hosts may be unfinished, and in no list"))
	}
	return cmp.Or(err, endErr)
}

// jobEvents turns a stream of jobs and their results into events. It is safe for concurrent use.
type jobEvents struct {
	mu     sync.Mutex
	sinks  []event.Sink
	recaps map[string]*event.Recap
	left   map[string]int  // by host: the jobs that were read, but have not run
	failed map[string]bool // the hosts on which a job ran and failed
}

func (j *jobEvents) isEmpty() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.left) == 0
}

func (j *jobEvents) emit(e event.Event) (err error) {
	e.Time = time.Now()
	for _, sink := range j.sinks {
		err = cmp.Or(err, sink(e))
	}
	return err
}

func (j *jobEvents) read(r *record.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.left[r.Host]++
	_ = j.emit(event.Event{Kind: event.TaskStarted, Hosts: []string{r.Host}, Expected: 1}) // its result meets the error too
}

func (j *jobEvents) result(r *record.Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	recap := j.recaps[r.Host]
	if recap == nil {
		recap = &event.Recap{Host: r.Host, Status: record.OK}
		j.recaps[r.Host] = recap
	}
	if !value.Field[bool](r.Result, "not_run") {
		j.left[r.Host]--
		j.failed[r.Host] = j.failed[r.Host] || r.Status.IsFailure()
	}
	switch r.Status {
	case record.OK:
		recap.OK++
	case record.Changed:
		recap.OK++
		recap.Changed++
	case record.Skipped:
		recap.Skipped++
	case record.Failed:
		recap.Failed++
	case record.Unreachable:
		recap.Unreachable++
	}
	if r.Status.IsFailure() && recap.Status != record.Unreachable {
		recap.Status = r.Status
	}
	return j.emit(event.Event{Kind: event.Result, Hosts: []string{r.Host}, Record: r, Started: time.Now().Add(-r.Duration)})
}

func (j *jobEvents) end() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	e := event.Event{Kind: event.RunEnded}
	for _, host := range slices.Sorted(maps.Keys(j.left)) {
		if recap := j.recaps[host]; recap != nil {
			e.Recaps = append(e.Recaps, *recap)
		}
		if j.left[host] > 0 && !j.failed[host] {
			e.Unfinished = append(e.Unfinished, host)
		}
	}
	err := j.emit(e)
	j.sinks = nil // a reader that was given up on may yet deliver a record
	return err
}
