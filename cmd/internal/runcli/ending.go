package runcli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/pkg/event"
)

// conclude is the sink that tells how a run ended: in the exit status, on stderr and in the retry file.
func (r *Run) conclude(e event.Event) error {
	if e.Kind != event.RunEnded {
		return nil
	}
	for _, recap := range e.Recaps {
		r.session.RaiseFor(recap.Status)
		if r.failsOnChange && recap.Changed > 0 {
			r.session.RaiseForChange()
		}
	}
	if n := len(e.Unfinished); n > 0 {
		cause := "the run ended"
		if errors.Is(r.session.Flush(), cli.ErrClosedPipe) {
			cause = "stdout was closed, so the run ended"
		}
		r.session.Raise(cli.ExitFailed)
		r.session.Report(fmt.Errorf("%s with %s unfinished: %s", cause, cli.Counted(n, "host"), display.HostList(e.Unfinished)))
	}
	if r.retryFile.path == "" {
		return nil
	}
	if err := r.retryFile.writeRetryList(slices.Concat(e.Unfinished, failedHosts(e))); err != nil {
		r.session.Fail(fmt.Errorf("--retry-file was not rewritten: %w", err)) // a run reports only its first error
	}
	return nil
}
