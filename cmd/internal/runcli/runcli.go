// Package runcli is what the programs that run jobs share: their flags, their signals, the
// Executor, and how a run ends.
package runcli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// Flags is the mix-in for running jobs.
type Flags struct {
	Forks       int          `short:"f" default:"50" group:"Running" placeholder:"N" ansible:"DEFAULT_FORKS" help:"Hosts to work on at a time (50)."`
	TaskTimeout cli.Duration `group:"Running" placeholder:"SECONDS" ansible:"TASK_TIMEOUT" help:"End a job that runs for longer."`
	RetryFile   string       `group:"Running" placeholder:"FILE" help:"List the hosts that failed or were not run, for --limit @FILE."`
	MaxIdle     int          `group:"Running" placeholder:"N" help:"Connections to keep open while they have no job."`
	HostCache   bool         `negatable:"" default:"true" group:"Running" help:"Keep compiled modules in each host's ~/.cache."`
	Reuse       bool         `negatable:"" default:"true" group:"Running" help:"Keep each host's login shell, become and Python from one task to the next."`

	Format  string          `name:"output" foreign:"env,yaml" group:"Output" placeholder:"FORMAT" help:"json or text. The default is text on a terminal."`
	Only    []record.Status `group:"Output" placeholder:"STATUS,..." help:"Print only these: ok, changed, skipped, failed, unreachable."`
	Collate bool            `group:"Output" help:"Print identical results once, with the hosts that gave them."`

	DaemonUse `embed:""`

	// DrainsLogins makes a drain also stop the jobs that are still connecting. It does not suit a
	// program that needs further jobs to see a running task through.
	DrainsLogins bool `kong:"-"`
}

// Start makes the Executor and listens for signals. The caller must Close the Run.
func (f *Flags) Start(s *cli.Session, flags, defaults record.Access) (*Run, error) {
	if err := f.check(s); err != nil {
		return nil, err
	}
	r := &Run{session: s, retryFile: retryFile(f.RetryFile)}
	var err error
	r.display, err = display.New(s, display.Options{Text: f.IsText(s), Only: f.Only, Collate: f.Collate, WantsDiff: &r.wantsDiff})
	if err == nil && s.RunLog() != nil {
		r.log, err = display.NewLog(s, &r.wantsDiff)
	}
	if err != nil {
		return nil, err
	}
	r.listenForSignals()
	options := remote.Options{NoHostCache: !f.HostCache, NoReuse: !f.Reuse, MaxIdle: f.MaxIdle, Prompt: r.Prompt, Log: s.Log}
	if f.DrainsLogins {
		options.Abandon = r.Drain
	}
	executor := diffWatcher{f.executor(s, options), &r.wantsDiff}
	settings := remote.Settings{Flags: flags, Defaults: defaults, Config: s.Ansible, Timeout: time.Duration(f.TaskTimeout).Seconds()}
	if r.Executor, err = remote.WithSettings(executor, settings); err != nil {
		r.stopSignals()
		return nil, errors.Join(err, executor.Close())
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
		return errors.New(s.Spelling("output") + " text cannot be combined with --jq or a template")
	}
	for _, status := range f.Only {
		if !slices.Contains(display.Statuses(), status) {
			return fmt.Errorf("--only takes ok, changed, skipped, failed and unreachable, not %q", status)
		}
	}
	return retryFile(f.RetryFile).check()
}
