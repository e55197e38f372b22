package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
)

// grace is how long a program that must end waits for its lookups to be killed, or for its reader.
const grace = time.Second

// exitBySignal plus a signal's number is the exit status of a program that it ended, as in a shell.
const exitBySignal ExitStatus = 128

// UntilSignal runs the work of a stage that touches no host. SIGINT, SIGTERM or SIGHUP cancels the
// Context and ends the output; the work then has a moment to return. A second signal kills the program.
func (s *Session) UntilSignal(work func() error) error {
	signals := make(chan os.Signal, 1)
	for _, kind := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(kind) { // as under nohup
			signal.Notify(signals, kind)
		}
	}
	defer signal.Stop(signals)
	done := await.Go(work)
	select {
	case err := <-done:
		return err
	case received := <-signals:
		signal.Stop(signals)
		s.out.ended.Store(true)
		s.Cancel()
		_, _ = await.Within(grace, done) // its error would only tell of cancelled work
		s.writing.Lock()
		defer s.writing.Unlock()
		s.Raise(exitBySignal + ExitStatus(received.(syscall.Signal)))
		return s.Unfinished("interrupted by a signal")
	}
}

// WriteFiles runs write, which a signal waits for, so that it leaves no draft behind.
func (s *Session) WriteFiles(write func() error) error {
	s.writing.RLock()
	defer s.writing.RUnlock()
	if err := s.Context.Err(); err != nil {
		return err
	}
	return write()
}

// CountFinished notes that the work for n more hosts is done.
func (s *Session) CountFinished(n int) {
	s.finished.Add(int64(n))
}

// Unfinished returns an error that says why a stage stopped early, and how far it had come.
func (s *Session) Unfinished(cause string) error {
	return fmt.Errorf("%s, with only %d of the hosts done", cause, s.finished.Load())
}
