// Package runcli is what the programs that run jobs share: their flags, their signals, the
// Executor, and the display of results.
package runcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// Flags is the mix-in for running jobs.
type Flags struct {
	Forks       int          `short:"f" default:"50" group:"Running" placeholder:"N" ansible:"ANSIBLE_FORKS defaults.forks" help:"Hosts to work on at a time (50)."`
	TaskTimeout cli.Duration `group:"Running" placeholder:"SECONDS" ansible:"ANSIBLE_TASK_TIMEOUT defaults.task_timeout" help:"End a job that runs for longer."`
	RetryFile   string       `group:"Running" placeholder:"FILE" help:"List the hosts that failed or were not run, for --limit @FILE."`
	MaxIdle     int          `group:"Running" placeholder:"N" help:"Connections to keep open while they have no job."`
	HostCache   bool         `negatable:"" default:"true" group:"Running" help:"Keep compiled modules in each host's ~/.cache."`
	Reuse       bool         `negatable:"" default:"true" group:"Running" help:"Keep each host's login shell, become and Python from one task to the next."`

	Format  string   `name:"output" group:"Output" placeholder:"FORMAT" help:"json or text. The default is text on a terminal."`
	Only    []string `group:"Output" placeholder:"STATUS,..." help:"Print only these: ok, changed, skipped, failed, unreachable."`
	Collate bool     `group:"Output" help:"Print identical results once, with the hosts that gave them."`

	DaemonUse `embed:""`

	// DrainsLogins makes a drain also stop the jobs that are still connecting. It does not suit a
	// program that needs further jobs to see a running task through.
	DrainsLogins bool `kong:"-"`
}

// Run is one program's use of the hosts. Its methods are safe for concurrent use.
type Run struct {
	// Executor fills in what a job leaves open from the flags and from Ansible's settings.
	Executor remote.Executor
	Forks    int
	// Context is cancelled by the second signal.
	Context context.Context
	// Drain is closed by the first signal, or when stdout has no reader. Nothing new is to start then.
	Drain <-chan struct{}

	flags       *Flags
	session     *cli.Session
	drain       func()
	stopSignals func()
	wantsDiff   atomic.Bool

	mu      sync.Mutex
	display display
	bar     progressBar
	groups  collation
	recap   recap
}

// Start makes the Executor and listens for signals. The caller must Close the Run.
func (f *Flags) Start(s *cli.Session, flags, defaults record.Access) (*Run, error) {
	if err := f.check(s); err != nil {
		return nil, err
	}
	sameUser, err := s.Ansible.Bool(ansiblecfg.Setting{
		Env: []string{"ANSIBLE_BECOME_ALLOW_SAME_USER"}, INI: []string{"privilege_escalation.become_allow_same_user"}, Default: "false",
	})
	if err != nil {
		return nil, err
	}
	defaults.Become.AllowSameUser = sameUser
	r := &Run{Forks: f.Forks, flags: f, session: s, display: jsonDisplay{s}}
	if f.IsText(s) {
		r.display = newTextDisplay(s, &r.wantsDiff)
		if cli.IsTerminal(s.Stderr) && os.Getenv("TERM") != "dumb" {
			r.bar.out = s.Stderr
		}
	}
	r.listenForSignals()
	options := remote.Options{NoHostCache: !f.HostCache, NoReuse: !f.Reuse, MaxIdle: f.MaxIdle, Prompt: r.Prompt, Log: s.Log}
	if f.DrainsLogins {
		options.Abandon = r.Drain
	}
	r.Executor = &layered{
		Executor: f.executor(s, options), flags: flags, defaults: defaults, timeout: f.TaskTimeout, wantsDiff: &r.wantsDiff,
		byMethod: map[string]record.Access{"sudo": methodSettings(s.Ansible, "sudo"), "su": methodSettings(s.Ansible, "su")},
	}
	return r, nil
}

// IsText reports whether the output is for people rather than JSON.
func (f *Flags) IsText(s *cli.Session) bool {
	return f.Format == "text" || f.Format == "" && !s.Filtered() && cli.IsTerminal(s.Stdout)
}

func (f *Flags) check(s *cli.Session) error {
	switch {
	case f.Forks < 1:
		return errors.New("--forks must be at least 1")
	case f.MaxIdle < 0:
		return errors.New("--max-idle must not be negative")
	case !slices.Contains([]string{"", "json", "text"}, f.Format):
		return fmt.Errorf("--output must be json or text, not %q", f.Format)
	case f.Format == "text" && s.Filtered():
		return errors.New("--output text cannot be combined with --jq or a template")
	}
	for _, status := range f.Only {
		if !slices.Contains(statuses, record.Status(status)) {
			return fmt.Errorf("--only takes ok, changed, skipped, failed and unreachable, not %q", status)
		}
	}
	if f.RetryFile == "" {
		return nil
	}
	// It keeps its content for now: an earlier stage may be reading it for --limit.
	file, err := os.OpenFile(f.RetryFile, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("--retry-file: %w", err)
	}
	return file.Close()
}

// Prompt asks on the terminal. It keeps results and the progress bar off the terminal meanwhile.
func (r *Run) Prompt(question string, secret bool) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-r.Drain:
		return "", cli.ErrInterrupted
	default:
	}
	r.bar.erase()
	answer, err := cli.Prompt(question, secret)
	if errors.Is(err, cli.ErrInterrupted) {
		r.drain() // before the job that asked can take this for a failed login
	}
	return answer, err
}

// Write counts a result, and prints it if the flags allow.
func (r *Run) Write(result *record.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recap.count(result)
	r.bar.done++
	defer r.bar.draw()
	switch {
	case len(r.flags.Only) > 0 && !slices.Contains(r.flags.Only, string(result.Status)):
		return nil
	case r.flags.Collate:
		r.groups.add(r.display.likeness(result), result)
		return nil
	}
	return r.print(func() error { return r.display.result(result, nil) })
}

// print lets write use stdout, and finds out at once whether anybody still reads it.
func (r *Run) print(write func() error) error {
	r.bar.erase()
	err := cmp.Or(write(), r.session.Flush())
	if err != nil {
		r.drain()
	}
	return err
}

// Header starts a part of the text display, such as "TASK [name]".
func (r *Run) Header(kind, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.print(func() error { // the next Write reports it
		return cmp.Or(r.groups.flush(r.display), r.display.header(kind, name, len(r.flags.Only) > 0))
	})
	r.bar.draw()
}

// Expect tells the progress bar that n more results are coming.
func (r *Run) Expect(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bar.expected = max(r.bar.expected, r.bar.done) + n
	r.bar.draw()
}

// SetRecap replaces the counts that Write kept. The recap, the retry file and the exit status follow them.
func (r *Run) SetRecap(tallies []Tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recap = recap{tallies: tallies, isGiven: true}
}

// Close frees the hosts, finishes the output, rewrites the retry file and sets the exit status.
func (r *Run) Close() error {
	defer r.stopSignals()
	closeErr := r.Executor.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	printErr := r.print(func() error {
		return cmp.Or(r.groups.flush(r.display), r.display.recap(&r.recap, len(r.flags.Only) > 0))
	})
	r.session.SetStatus(r.recap.exitStatus())
	if r.flags.RetryFile != "" {
		if err := os.WriteFile(r.flags.RetryFile, []byte(r.recap.retryList()), 0o666); err != nil {
			return fmt.Errorf("--retry-file: %w", err)
		}
	}
	return cmp.Or(closeErr, printErr)
}
