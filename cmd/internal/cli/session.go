package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// ExitStatus is what a program tells its caller.
type ExitStatus int

// The exit statuses. An error from a command's Run is bad input, whatever else happened.
const (
	exitBadInput    ExitStatus = 1
	ExitFailed      ExitStatus = 2
	exitChanged     ExitStatus = 3
	ExitUnreachable ExitStatus = 4
)

// Session is one run of a program. Its methods are safe for concurrent use.
type Session struct {
	Log       *slog.Logger
	Ansible   *ansiblecfg.Config
	Verbosity int
	// Context ends at Cancel, and with it the jobs and lookups that are running.
	Context context.Context
	Cancel  func()
	// Stdout is only for asking what it is. Write through Out, Write, WriteValue or WriteText.
	Streams

	program    string
	settings   *settings
	runLog     *runLog // nil without log_path
	allowEmpty bool
	out        *flushingWriter
	onTerminal bool
	filter     *filter // nil when records are printed as they are

	writing  sync.RWMutex // held for reading while files are written
	finished atomic.Int64 // hosts

	failed      atomic.Bool
	changed     atomic.Bool
	statusMutex sync.Mutex
	status      ExitStatus
}

func newSession(program string, streams Streams) *Session {
	ctx, cancel := context.WithCancel(context.Background())
	return &Session{
		Context: ctx, Cancel: cancel, Streams: streams,
		Log:        slog.New(&messageHandler{program: program, out: streams.Stderr, level: LevelNotice}),
		program:    program,
		out:        &flushingWriter{file: streams.Stdout, isRegular: isRegularFile(streams.Stdout), cancelled: ctx.Done()},
		onTerminal: IsTerminal(streams.Stdout),
	}
}

// Given reports whether the user set a flag: by typing it, or in fleetpipe's own settings.
func (s *Session) Given(flag string) bool {
	return s.settings.origins[flag].layer == ownLayer
}

// Typed reports whether a flag is on the command line.
func (s *Session) Typed(flag string) bool {
	return s.settings.origins[flag].typed
}

// Spelling returns a flag as a message should name it: with the place that set it, unless it was typed.
func (s *Session) Spelling(flag string) string {
	if from := s.settings.origins[flag]; !from.typed && from.where != "" {
		return fmt.Sprintf("--%s (set by %s)", flag, from.where)
	}
	return "--" + flag
}

// Notice prints a line on stderr that is neither a warning nor an error.
func (s *Session) Notice(format string, args ...any) {
	s.Log.Log(context.Background(), LevelNotice, fmt.Sprintf(format, args...))
}

// Fail reports err, if it is one, as though Run had returned it. A closed stdout is not reported.
func (s *Session) Fail(err error) {
	if err != nil && !errors.Is(err, ErrClosedPipe) {
		s.failed.Store(true)
		s.Report(err)
	}
}

// Report prints an error and its hint. It does not change the exit status.
func (s *Session) Report(err error) {
	var attributes []any
	if hint := diag.Hint(err); hint != "" {
		attributes = []any{hintKey, hint}
	}
	s.Log.Error(err.Error(), attributes...)
}

// Raise makes the exit status at least status.
func (s *Session) Raise(status ExitStatus) {
	s.statusMutex.Lock()
	defer s.statusMutex.Unlock()
	s.status = max(s.status, status)
}

// RaiseFor lets what became of a host count toward the exit status.
func (s *Session) RaiseFor(status record.Status) {
	switch status {
	case record.Failed:
		s.Raise(ExitFailed)
	case record.Unreachable:
		s.Raise(ExitUnreachable)
	}
}

// RaiseForChange makes the exit status tell of a change, if there is nothing worse to tell.
func (s *Session) RaiseForChange() {
	s.changed.Store(true)
}

func (s *Session) exitStatus() ExitStatus {
	s.statusMutex.Lock()
	defer s.statusMutex.Unlock()
	if s.failed.Load() && s.status < exitBySignal {
		return exitBadInput
	}
	if s.status == 0 && s.changed.Load() {
		return exitChanged
	}
	return s.status
}
