package runcli

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// RunJobs runs the jobs of stdin, and tells the sinks of them as a playbook would of its tasks.
func (r *Run) RunJobs(schedule remote.Schedule) error {
	jobs := &jobEvents{sinks: r.Sinks(), recaps: map[string]*event.Recap{}}
	records := func(yield func(*record.Record, error) bool) {
		for next, err := range r.session.Records() {
			if err == nil {
				jobs.read(next)
			}
			if !yield(next, err) {
				return
			}
		}
	}
	err := schedule.Run(r.session.Context, r.Executor, records, jobs.result)
	return cmp.Or(err, jobs.end())
}

// jobEvents turns a stream of jobs and their results into events. It is safe for concurrent use.
type jobEvents struct {
	mu     sync.Mutex
	sinks  []event.Sink
	recaps map[string]*event.Recap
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
	for _, host := range slices.Sorted(maps.Keys(j.recaps)) {
		e.Recaps = append(e.Recaps, *j.recaps[host])
	}
	err := j.emit(e)
	j.sinks = nil // a reader that was given up on may yet deliver a record
	return err
}
