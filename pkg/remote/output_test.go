package remote_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// watch runs a job, and tells show of each line as "stream: text".
func (h *target) watch(job *record.Job, show func(line string) error) record.Outcome {
	return remote.WithOutput(h.Runner, func(_, stream string, lines []string) (err error) {
		for _, line := range lines {
			err = errors.Join(err, show(stream+": "+line))
		}
		return err
	}).Run(context.Background(), "h", h.job(job))
}

func shellKinds(command string) map[string]*record.Job {
	jobs := everyKind(command)
	delete(jobs, "payload") // only the launcher's command module tells what it prints
	return jobs
}

func TestLinesArriveWhileTheCommandRuns(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		for kind, job := range shellKinds("echo one; until rm " + h.path("seen") + " 2>/dev/null; do sleep 0.05; done; printf two >&2") {
			var lines []string
			outcome := h.watch(job, func(line string) error {
				if lines = append(lines, line); len(lines) == 1 {
					h.write("seen", "")
				}
				return nil
			})
			if !slices.Equal(lines, []string{"stdout: one", "stderr: two"}) || value.Field[string](outcome.Result, "stdout") != "one\n" {
				t.Errorf("%s: got %q and %s", kind, lines, value.Repr(outcome.Result))
			}
		}
	})
}

func TestAStreamHasNoLimitAndItsResultKeepsTheEnd(t *testing.T) {
	size := 0
	outcome := local(t).watch(shell("head -c 40000000 /dev/zero; echo; echo last"), func(line string) error {
		size += strings.Count(line, "\x00")
		return nil
	})
	if kept := value.Field[string](outcome.Result, "stdout"); size != 40000000 || kept != "last\n" || !outcome.Result.Has("truncated") {
		t.Errorf("%d bytes were shown, and %d kept; the job is %s", size, len(kept), outcome.Status)
	}
}

func TestALostReaderEndsTheCommand(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		for _, job := range shellKinds("yes") {
			wantFailure(t, h.watch(job, func(string) error { return errors.New("closed") }), record.Failed, "told to end")
		}
	})
}

func TestNoLogStreamsNothing(t *testing.T) {
	outcome := local(t).watch(with(shell("echo secret"), func(j *record.Job) { j.NoLog = true }), func(line string) error {
		t.Errorf("%q was shown", line)
		return nil
	})
	if outcome.Status != record.Changed {
		t.Errorf("the job is %s", outcome.Status)
	}
}
