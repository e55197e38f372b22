package play

import (
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/play/internal/callback"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// emit tells every sink of an event. One that fails ends the run, but the others still see how it ends.
func (r *run) emit(e event.Event) {
	e.Time = time.Now()
	if e.Record != nil {
		e.Started = e.Time.Add(-e.Record.Duration)
	}
	for _, sink := range r.runtime.Sinks {
		r.abort(sink(e))
	}
}

// report completes a result's record with what its host and play add, and counts and emits it. The task may be nil.
func (p *runningPlay) report(h *host, task *event.Task, r *record.Record) {
	r.Host, r.Play = h.name, p.about.Name
	if h.input != nil {
		r.Extra = h.input.Extra
	}
	r.Started, r.Handler = time.Now().Add(-r.Duration), task != nil && task.Handler
	r.SetDetails(r.Details)
	h.counts.Count(r)
	p.run.emit(event.Event{Kind: event.Result, Play: p.about, Task: task, Hosts: []string{h.name}, Record: r})
}

// describe identifies the task to the sinks.
func (t *runningTask) describe(title string) *event.Task {
	r := t.run
	if r.taskIDs[t.task] == 0 {
		r.tasks = append(r.tasks, t.task)
		r.taskIDs[t.task] = len(r.tasks)
	}
	about := &event.Task{
		ID: r.taskIDs[t.task], Name: title, Module: t.task.Module, File: t.task.Place.File, Line: t.task.Place.Line,
		Tags: t.task.Tags, Handler: t.within.handler,
	}
	if role := t.task.Role(); role != nil {
		about.Role = role.FullName()
	}
	return about
}

// callbacks returns the sink that serves Header, Expect, Retrying and Result.
func (rt Runtime) callbacks() event.Sink {
	var latest [2]string // the last header
	header := func(e event.Event, evenIfRepeated bool) {
		next := [2]string{"PLAY", e.Play.Name}
		if e.Task != nil && e.Task.Handler {
			next = [2]string{"HANDLER", e.Task.Name}
		} else if e.Task != nil {
			next = [2]string{"TASK", e.Task.Name}
		}
		if rt.Header != nil && (evenIfRepeated || next != latest) {
			rt.Header(next[0], next[1])
		}
		latest = next
	}
	return func(e event.Event) error {
		switch {
		case e.Kind == event.PlayStarted, e.Kind == event.TaskStarted && e.Play.Strategy == "linear":
			header(e, true)
		case e.Kind == event.Result && e.Task != nil:
			header(e, false) // hosts may be at different tasks
		}
		switch {
		case e.Expected > 0 && rt.Expect != nil:
			rt.Expect(e.Expected)
		case e.Kind == event.Retrying && rt.Retrying != nil:
			rt.Retrying(e.Hosts[0], e.RetriesLeft)
		case e.Kind == event.Result && rt.Result != nil:
			return rt.Result(e.Record)
		}
		return nil
	}
}

// startCallbacks makes Ansible's callback plugins the last of the run's sinks. The caller must close them.
func (r *run) startCallbacks() *callback.Callbacks {
	taskOf := func(id int) *playbook.Task { return r.tasks[id-1] }
	plugins := callback.Start(r.ctx, callback.Run{World: r.world, Screen: r.runtime.Screen, Plays: r.playbook.plays, Task: taskOf})
	r.runtime.Sinks = append(r.runtime.Sinks, plugins.Tell)
	return plugins
}
