// Package runcli is what the programs that run jobs share: their flags, their signals, the
// Executor, and how a run ends.
package runcli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/plugins"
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

	Format  string          `name:"output" offers:"json,text" foreign:"csv,env,yaml" group:"Output" placeholder:"FORMAT" help:"json or text. The default is text on a terminal."`
	Only    []record.Status `group:"Output" placeholder:"STATUS" offers:"ok,changed,skipped,failed,unreachable" help:"Print only these: ok, changed, skipped, failed, unreachable."`
	Collate bool            `group:"Output" help:"Print identical results once, with the hosts that gave them."`
	Save    string          `group:"Output" placeholder:"FILE" help:"Also write every record to FILE, whatever is printed."`
	Report  []string        `group:"Output" sep:"none" placeholder:"FORM[=FILE]" offers:"junit,html,timing" help:"Write a junit, html or timing report: to FILE, or in place of the results. Repeatable."`

	FailOnChange bool `group:"Running" help:"Exit 3 if nothing failed, but something changed or would."`

	DaemonUse `embed:""`

	// DrainsLogins makes a drain also stop the jobs that are still connecting. It does not suit a
	// program that needs further jobs to see a running task through.
	DrainsLogins bool `kong:"-"`
	// Transports runs connection and become plugins. Start adds the session's settings and log.
	Transports plugins.Transports `kong:"-"`
}

// Start makes the Executor and listens for signals. The caller must Close the Run.
func (f *Flags) Start(s *cli.Session, flags, defaults record.Access) (*Run, error) {
	if err := f.check(s); err != nil {
		return nil, err
	}
	recorders, err := f.recorders(s)
	if err != nil {
		return nil, err
	}
	r := &Run{session: s, recorders: recorders, retryFile: retryFile(f.RetryFile), failsOnChange: f.FailOnChange}
	r.display, err = display.New(s, display.Options{Text: f.IsText(s), Silent: f.ReportsToStdout() > 0, Only: f.Only, Collate: f.Collate})
	if err != nil {
		return nil, err
	}
	r.listenForSignals()
	f.Transports.Config, f.Transports.Log = s.Ansible, s.Log
	options := remote.Options{
		NoHostCache: !f.HostCache, NoReuse: !f.Reuse, MaxIdle: f.MaxIdle, Prompt: r.Prompt, Log: s.Log, Transports: f.Transports,
	}
	if f.DrainsLogins {
		options.Abandon = r.Drain
	}
	executor := tracked{f.executor(s, options), r.display}
	settings := remote.Settings{Flags: flags, Defaults: defaults, Config: s.Ansible, Timeout: time.Duration(f.TaskTimeout).Seconds()}
	if r.Executor, err = remote.WithSettings(executor, settings); err != nil {
		r.stopSignals()
		r.display.Close()
		return nil, errors.Join(err, executor.Close())
	}
	return r, nil
}

// recorders returns the sinks that write a run to files and reports. It refuses a file that could not be written, before anything has run.
func (f *Flags) recorders(s *cli.Session) ([]event.Sink, error) {
	files, saved := outputFiles{}, resultsFile("--save", f.Save)
	sinks, err := f.reportSinks(s, files)
	if err := cmp.Or(err, files.check(retryFile(f.RetryFile)), files.check(saved)); err != nil {
		return nil, err
	}
	if f.Save != "" {
		sinks = append(sinks, (&saver{session: s, target: saved, hosts: tally{}}).take)
	}
	if s.RunLog() == nil {
		return sinks, nil
	}
	log, err := display.NewLog(s)
	return append(sinks, log), err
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
		return diag.WithHint(fmt.Errorf("--output must be json or text, not %q", f.Format),
			"csv, env and yaml belong to vars-resolve; for a table of results, use --jq '[.host, .status] | @csv' -r")
	case f.Format == "text" && s.Filtered():
		return errors.New(s.Spelling("output") + " text cannot be combined with --jq or a template")
	}
	for _, status := range f.Only {
		if !slices.Contains(display.Statuses(), status) {
			return fmt.Errorf("--only takes ok, changed, skipped, failed and unreachable, not %q", status)
		}
	}
	return nil
}
