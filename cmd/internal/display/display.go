// Package display prints the events of a run: as text for people, or as JSON records.
package display

import (
	"cmp"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Options says what is printed, and how.
type Options struct {
	Text    bool
	Silent  bool            // there is nothing but the progress bar, since stdout is for a report
	Only    []record.Status // if not empty, other results are left out
	Collate bool            // identical results are printed once
}

// Display writes a run's events to a session. Its methods are safe for concurrent use.
type Display struct {
	options      Options
	session      *cli.Session
	tellsRetries bool

	mu      sync.Mutex
	format  format
	bar     progressBar
	groups  collation
	heading heading // the last one

	isReplaced    bool         // by a stdout callback
	checkSettings func() error // waits for the first event, since such a callback may honour settings that we refuse
}

// heading stands above results, as in "TASK [name]".
type heading struct{ kind, name, place string }

// New returns a display, which the caller must Close. Unless it prints JSON, it has a progress bar if stderr is a terminal.
func New(s *cli.Session, o Options) (*Display, error) {
	d := &Display{options: o, session: s, format: jsonFormat{s}, tellsRetries: o.Text || s.Verbosity > 0}
	if !o.Text && !o.Silent {
		d.checkSettings = func() error { return nil }
		return d, nil
	}
	d.checkSettings = sync.OnceValue(func() error { return setting.Check(s.Ansible, s.Log, setting.Text) })
	text, err := newTextFormat(s.Ansible, o)
	colours, invalid := readPalette(s.Ansible, isCapable(s.Stdout))
	if err := cmp.Or(err, invalid); err != nil {
		return nil, err
	}
	text.out, text.verbosity, text.palette = s.Out(), s.Verbosity, colours
	d.format = text
	if o.Silent {
		text.out = io.Discard
	}
	if isCapable(s.Stderr) {
		d.bar.out = s.Stderr
		d.tick()
	}
	return d, nil
}

// Close takes the progress bar away for good.
func (d *Display) Close() {
	defer d.Pause()()
	d.bar.out = nil
}

// NewLog returns the sink that writes a run as plain text to the file of log_path, whatever stdout gets.
func NewLog(s *cli.Session) (event.Sink, error) {
	text, err := newTextFormat(s.Ansible, Options{})
	verbosity, invalid := s.Ansible.Int(setting.Of("LOG_VERBOSITY"))
	text.out, text.verbosity = s.RunLog(), max(s.Verbosity, verbosity)
	return (&Display{session: s, format: text}).show, cmp.Or(err, invalid)
}

// Show is an [event.Sink]. It flushes each event, and so finds out at once that stdout is closed.
func (d *Display) Show(e event.Event) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isReplaced {
		return nil
	}
	d.bar.erase()
	defer d.bar.draw()
	return cmp.Or(d.checkSettings(), d.show(e), d.session.Flush())
}

func (d *Display) show(e event.Event) error {
	switch e.Kind {
	case event.PlayStarted:
		return d.startPart(heading{kind: "PLAY", name: e.Play.Name})
	case event.TaskStarted:
		d.bar.expected = max(d.bar.expected, d.bar.done) + e.Expected
		if e.Task != nil && e.Play.Strategy == "linear" {
			return d.startPart(headingOf(e.Task))
		}
	case event.Retrying:
		if d.tellsRetries {
			d.session.Notice("%s: trying again (%d left)", e.Hosts[0], e.RetriesLeft)
		}
	case event.Output:
		return d.format.output(e)
	case event.Result:
		return d.result(e)
	case event.RunEnded:
		d.bar.out = nil
		return cmp.Or(d.groups.flush(d.format), d.format.recap(e.Recaps))
	case event.RunStarted, event.PlayEnded:
	}
	return nil
}

func headingOf(task *event.Task) heading {
	h := heading{"TASK", task.Name, diag.Place{File: task.File, Line: task.Line}.String()}
	if task.Handler {
		h.kind = "HANDLER"
	}
	return h
}

func (d *Display) startPart(h heading) error {
	d.heading = h
	return cmp.Or(d.groups.flush(d.format), d.format.heading(h))
}

func (d *Display) result(e event.Event) error {
	d.bar.done++
	if e.Task != nil && headingOf(e.Task) != d.heading { // hosts are at different tasks
		if err := d.startPart(headingOf(e.Task)); err != nil {
			return err
		}
	}
	switch r := d.format.unseen(e.Record); {
	case len(d.options.Only) > 0 && !slices.Contains(d.options.Only, r.Status):
	case d.options.Collate:
		d.groups.add(d.format, r)
	default:
		return d.format.result(r, nil)
	}
	return nil
}

// Pause keeps results and the progress bar off the terminal until resume is called.
func (d *Display) Pause() (resume func()) {
	d.mu.Lock()
	d.bar.erase()
	return d.mu.Unlock
}

// isCapable reports whether a stream is a terminal that obeys escape sequences.
func isCapable(stream any) bool {
	return cli.IsTerminal(stream) && os.Getenv("TERM") != "dumb"
}
