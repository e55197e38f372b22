package runcli

import (
	"cmp"
	"errors"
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
// With streams, it tells them of each line that a command prints too.
func (r *Run) RunJobs(schedule remote.Schedule, conditions remote.Conditions, streams bool) error {
	jobs := &jobEvents{sinks: r.Sinks(), hosts: tally{}}
	var readAll atomic.Bool
	records := func(yield func(*record.Record, error) bool) {
		for next, err := range r.session.Records() {
			// Some results are made without a host. A failure may be an earlier task's, and stands.
			if err == nil && next.Job == nil && (next.Status == record.OK || next.Status == record.Changed) {
				next.Outcome = conditions.Judge(next.Outcome)
			}
			if (err != nil || jobs.read(next)) && !yield(next, err) {
				return
			}
		}
		readAll.Store(true)
	}
	var show func(host, stream string, lines []string) error
	if streams {
		show = jobs.output
	}
	schedule.ReadAll = r.retryFile.path != ""
	err := schedule.Run(r.session.Context, remote.WithConditions(remote.WithOutput(r.Executor, show), conditions), records, jobs.result)
	if err != nil && jobs.isEmpty() {
		return err // and the retry file still says what an earlier run left
	}
	endErr := jobs.end(err)
	if !readAll.Load() && (r.retryFile.path != "" || errors.Is(err, cli.ErrClosedPipe)) {
		r.session.Raise(cli.ExitFailed)
		r.session.Report(errors.New("the input was not read to its end, so further hosts may be unfinished, and in no list"))
	}
	return endErr
}

// jobEvents turns a stream of jobs and their results into events. It is safe for concurrent use.
type jobEvents struct {
	mu      sync.Mutex
	sinks   []event.Sink
	hosts   tally
	endings []*record.Record // which overrule the results before them
	// cannotPrint says that a line of output could not be written, which ends the jobs that print.
	cannotPrint bool

	// For the results of a saved playbook run:
	play     *event.Play
	task     *event.Task
	finished map[string]bool // the hosts that are through the task
}

func (j *jobEvents) isEmpty() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.hosts) == 0
}

func (j *jobEvents) emit(e event.Event) (err error) {
	e.Time = time.Now()
	for _, sink := range j.sinks {
		err = cmp.Or(err, sink(e))
	}
	return err
}

// read reports whether a record is one to schedule.
func (j *jobEvents) read(r *record.Record) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if isEnding(r) {
		j.endings = append(j.endings, r)
		return false
	}
	j.hosts.of(r.Host).left++
	_ = j.emit(event.Event{Kind: event.TaskStarted, Hosts: []string{r.Host}, Expected: 1}) // its result gets the same error
	return true
}

func (j *jobEvents) output(host, stream string, lines []string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.emit(event.Event{Kind: event.Output, Hosts: []string{host}, Stream: stream, Lines: lines})
	j.cannotPrint = j.cannotPrint || err != nil
	return err
}

func (j *jobEvents) result(r *record.Record) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.hosts.count(r)
	if j.cannotPrint && value.Field[bool](r.Result, "outcome_unknown") {
		j.hosts.of(r.Host).leaveUnfinished()
	}
	e := event.Event{Kind: event.Result, Hosts: []string{r.Host}, Record: r, Started: r.Started}
	if r.Play != "" && r.Task != "" {
		err = j.follow(r)
		e.Play, e.Task = j.play, j.task
	}
	return cmp.Or(err, j.emit(e))
}

// follow starts the play and the task of a saved result, if they are not under way.
func (j *jobEvents) follow(r *record.Record) (err error) {
	if j.play == nil || j.play.Name != r.Play {
		j.play, j.task = &event.Play{Name: r.Play, Strategy: "linear"}, nil
		err = j.emit(event.Event{Kind: event.PlayStarted, Play: j.play})
	}
	if j.task == nil || j.task.Name != r.Task || j.task.Handler != r.Handler || j.finished[r.Host] {
		j.task, j.finished = &event.Task{Name: r.Task, Module: r.Module, Handler: r.Handler}, map[string]bool{}
		err = cmp.Or(err, j.emit(event.Event{Kind: event.TaskStarted, Play: j.play, Task: j.task}))
	}
	j.finished[r.Host] = r.Item == nil
	return err
}

// end tells the sinks that the run has ended. It returns what broke it or a saved run off, or else a sink's error.
func (j *jobEvents) end(cause error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, r := range j.endings {
		j.hosts.settle(r)
		if saved := value.Field[string](r.Extra, errorField); saved != "" && cause == nil {
			cause = errors.New("the saved run broke off: " + saved)
		}
	}
	err := j.emit(j.hosts.ending(cause))
	j.sinks = nil // a reader that was given up on may yet deliver a record
	return cmp.Or(cause, err)
}
