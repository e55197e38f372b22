// Remote-exec runs the jobs that payload-build wrote, and prints each result as it arrives.
package main

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/runcli"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/plugins"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// defaultMaxIdle is low, since a stream seldom comes back to a host that it has left.
const defaultMaxIdle = 100

type command struct {
	runcli.Flags `embed:""`

	KeepGoing bool         `group:"Running" help:"Run a host's later jobs although one has failed."`
	Serial    remote.Share `group:"Running" placeholder:"N|N%" help:"Finish this many hosts before starting the next ones."`
	MaxFail   remote.Share `group:"Running" placeholder:"N|N%" help:"Begin no further host once more than N in all, or N% of a batch, have failed."`

	Stream    bool   `group:"Running" help:"Print each line of command, shell, raw and script as it comes."`
	FailedIf  string `group:"Running" placeholder:"EXPR" help:"A job has failed if this jq expression holds for its result, as in '.rc > 1'."`
	ChangedIf string `group:"Running" placeholder:"EXPR" help:"A job has changed its host if this jq expression holds for its result."`

	AnsibleRoot string `group:"Plugins" placeholder:"DIR" help:"Directory of ansible-core, for connection and become plugins; found from ansible on PATH if not given."`

	Daemon runcli.Daemon `embed:""`

	cli.Connection `embed:""`
	cli.Plugins    `embed:""`
	cli.Input      `embed:""`
	cli.Output     `embed:""`
	cli.Common     `embed:""`
}

func main() {
	cli.RunProcess(cli.Program{
		Name:    "remote-exec",
		Summary: "Run job records on their hosts, over SSH or locally, and print the results.",
		Example: "inv-parse -i localhost, | payload-build -m ping | remote-exec -c local",
		Areas:   []setting.Area{setting.Access},
	}, &command{Daemon: runcli.NewDaemon()})
}

func (c *command) Run(s *cli.Session) error {
	if c.Daemon.IsWanted() {
		return c.Daemon.Act(s, &c.Flags)
	}
	if c.Stream && c.ReportsToStdout() > 0 {
		return runcli.StdoutTaken(s.Spelling("stream"))
	}
	if c.Stream {
		cli.SpareMemory() // each SSH connection buffers up to 2 MiB for a slow reader
	}
	failed, err := c.Condition("--failed-if", c.FailedIf)
	changed, invalid := c.Condition("--changed-if", c.ChangedIf)
	if err := cmp.Or(err, invalid); err != nil {
		return err
	}
	flags, defaults, err := c.Access(s)
	if err != nil {
		return err
	}
	c.MaxIdle, c.DrainsLogins = cmp.Or(c.MaxIdle, max(defaultMaxIdle, c.Forks)), true
	c.Transports = plugins.Transports{Runtime: c.Python(), AnsibleRoot: c.AnsibleRoot}
	run, err := c.Start(s, flags, defaults)
	if err != nil {
		return err
	}
	defer run.Close()
	return run.RunJobs(remote.Schedule{
		Forks: c.Forks, KeepGoing: c.KeepGoing, Serial: c.Serial, MaxFail: c.MaxFail, Drain: run.Drain, Log: s.Log,
	}, remote.Conditions{Changed: changed, Failed: failed}, c.Stream)
}
