package runcli

import (
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// Run is one program's use of the hosts.
type Run struct {
	// Executor fills in what a job leaves open from the flags and from Ansible's settings.
	Executor remote.Executor
	// Drain is closed by the first signal. Nothing new is to start then.
	Drain <-chan struct{}

	session       *cli.Session
	display       *display.Display
	recorders     []event.Sink // the log, the saved records and the reports
	retryFile     outputFile
	failsOnChange bool
	drain         func()
	stopSignals   func()
}

// Sinks returns all that is to be told of the run's events.
func (r *Run) Sinks() []event.Sink {
	return slices.Concat([]event.Sink{r.display.Show}, r.recorders, []event.Sink{r.conclude})
}

// Screen returns where callback plugins print.
func (r *Run) Screen() event.Screen {
	return r.display.Screen()
}

// Prompt asks on the terminal, and pauses the display meanwhile.
func (r *Run) Prompt(question string, secret bool) (string, error) {
	defer r.display.Pause()()
	if await.IsClosed(r.Drain) {
		return "", cli.ErrInterrupted
	}
	answer, err := cli.Prompt(question, secret)
	if errors.Is(err, cli.ErrInterrupted) {
		r.drain() // before the job that asked can take this for a failed login
	}
	return answer, err
}

// Close frees the hosts, and stops listening for signals.
func (r *Run) Close() {
	defer r.stopSignals()
	r.display.Close()
	r.session.Fail(r.Executor.Close())
}
