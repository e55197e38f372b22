// Package event describes what happens during a run, for displays, reports and callbacks.
package event

import (
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Sink is told of every event of a run, in order. Calls never overlap, and the run waits for each.
// An error ends the run. Sinks share an event, so none may change what it points to.
type Sink func(Event) error

// Kind says what happened.
type Kind string

// A play with serial starts and ends once for each batch. Under the free and host_pinned strategies
// a task starts once for each host, and the results of different tasks are mixed.
const (
	RunStarted  Kind = "run_started"
	PlayStarted Kind = "play_started"
	TaskStarted Kind = "task_started"
	Retrying    Kind = "retrying"
	Output      Kind = "output" // only from remote-exec --stream
	Result      Kind = "result"
	PlayEnded   Kind = "play_ended"
	RunEnded    Kind = "run_ended"
)

// Event is one moment of a run. Fields that do not apply to its kind are zero.
type Event struct {
	Kind Kind
	Time time.Time
	// Play and Task are those that the event belongs to. A result has no task if it says that a host's
	// remaining tasks were not run, and no play either if it came from an earlier stage.
	Play *Play
	Task *Task
	// Hosts are those that start a play or task, or the one that a retry, output or result is about.
	Hosts []string

	// Expected is how many results a task that starts will give, or 0 if that is not known.
	Expected int
	// RetriesLeft is how many more attempts may follow.
	RetriesLeft int
	// Lines are what a running command has printed on a Stream, "stdout" or "stderr".
	Stream string
	Lines  []string
	// Record is a result as it may be printed, and Started is when the work on it began.
	Record  *record.Record
	Started time.Time

	// Recaps has an entry for each host that took part in the run, sorted by name.
	Recaps []Recap
	// Unfinished lists, sorted, the hosts that did not fail by themselves, but still had tasks in this
	// play or a later one when the run ended. Those that it never reached may have no recap.
	Unfinished []string
	// Err is what broke the run off, such as bad input or an invalid file.
	Err error
}

// Play identifies a play.
type Play struct {
	ID       int // its position in the run, from 1
	Name     string
	File     string
	Line     int
	Strategy string
	// Playbook is the one that was named to be run. File differs from it if the play was imported.
	Playbook string
}

// Task identifies a task or handler.
type Task struct {
	ID      int // the same for each batch and host that runs the task; an include makes new tasks each time
	Name    string
	Module  string // as it was written
	Role    string
	File    string
	Line    int
	Tags    []string
	Handler bool
}

// Recap is what became of a host. The counts are those of Ansible's recap.
type Recap struct {
	Host                                                        string
	OK, Changed, Unreachable, Failed, Skipped, Rescued, Ignored int
	// Status is Failed or Unreachable if the host ended so, and otherwise OK. It can differ from
	// the counts: a play may clear a host's errors, or give up on a host that had none.
	Status record.Status
}

// Count adds a result to the counts. That of a loop's item adds nothing, since the whole loop has one too.
func (c *Recap) Count(r *record.Record) {
	switch {
	case r.Item != nil:
	case r.Status == record.Skipped:
		c.Skipped++
	case r.Status == record.Unreachable && !r.Ignored:
		c.Unreachable++
	case r.Status == record.Failed && r.Rescued:
		c.Rescued++
	case r.Status == record.Failed && !r.Ignored:
		c.Failed++
	default:
		c.OK++
		if r.Ignored {
			c.Ignored++
		}
		if r.Status == record.Changed || r.Ignored && value.Truthy(value.Field[any](r.Result, "changed")) {
			c.Changed++
		}
	}
}

// Screen is where Ansible's callback plugins print. With the zero Screen they print to the log.
type Screen struct {
	// Print shows text, which may have come from a host.
	Print func(text string, toStderr bool) error
	// Colour says that the text may have colours.
	Colour bool
	// Yield, if set, lets the plugin that stdout_callback names show the run. It is called with true
	// when that takes over, and with false if it can no longer.
	Yield func(bool)
}
