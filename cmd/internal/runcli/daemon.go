package runcli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/daemon"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// DaemonUse is the mix-in for finding the daemon. Flags embeds it.
type DaemonUse struct {
	Socket   string `group:"Daemon" placeholder:"FILE" help:"The daemon's socket."`
	NoDaemon bool   `group:"Daemon" help:"Do not use the daemon, even if it is running."`
}

func (u *DaemonUse) socket() (string, error) {
	if u.Socket == "" {
		return daemon.DefaultSocket(os.Getenv("XDG_RUNTIME_DIR"), os.Getenv("HOME"))
	}
	return filepath.Abs(u.Socket)
}

// executor returns the daemon's client if there is a daemon to use, and otherwise a Runner.
func (u *DaemonUse) executor(s *cli.Session, options remote.Options) remote.Executor {
	if socket, err := u.socket(); err == nil && !u.NoDaemon {
		client, err := daemon.Dial(socket, options)
		if err == nil {
			s.Log.Info("using the daemon at " + socket)
			return client
		}
		if !errors.Is(err, daemon.ErrNotRunning) {
			s.Log.Warn(err.Error() + "; going on without the daemon")
		}
	}
	return remote.NewRunner(options)
}

// Daemon is the mix-in for being, asking and stopping the daemon. Make it with NewDaemon.
type Daemon struct {
	Daemon     bool `action:"" group:"Daemon" help:"Start the daemon, which keeps connections warm between runs."`
	Foreground bool `action:"" group:"Daemon" help:"Be the daemon without detaching, as for systemd."`
	Status     bool `action:"" group:"Daemon" help:"Print the daemon's state; exit 1 if it is not running."`
	Stop       bool `action:"" group:"Daemon" help:"Stop the daemon once its running jobs have ended."`

	PIDFile     string       `name:"pid-file" group:"Daemon" placeholder:"FILE" help:"Keep the daemon's process id in FILE, locked."`
	RunAs       string       `group:"Daemon" placeholder:"USER" help:"Run the daemon as, and for, USER. Needs root."`
	IdleTimeout cli.Duration `group:"Daemon" placeholder:"SECONDS" help:"Stop the daemon when it has had no client for this long."`
	MaxAge      cli.Duration `default:"3600" group:"Daemon" placeholder:"SECONDS" help:"Log in anew when the daemon's connection is this old (3600); 0 is never."`

	startDir string
}

// NewDaemon must be called before the flags are read, since --project-dir changes the directory.
func NewDaemon() Daemon {
	dir, _ := os.Getwd() // without one, the daemon starts in the directory of the moment
	return Daemon{startDir: dir}
}

// IsWanted reports whether the program is to Act, in place of running jobs.
func (d *Daemon) IsWanted() bool {
	return d.Daemon || d.Foreground || d.Status || d.Stop
}

// Act does what the flags ask of the daemon.
func (d *Daemon) Act(s *cli.Session, f *Flags) error {
	if starts := d.Daemon || d.Foreground; starts && (d.Status || d.Stop) || d.Status && d.Stop {
		return errors.New("--daemon, --status and --stop exclude each other")
	}
	account, err := lookUpUser(d.RunAs)
	if err != nil {
		return err
	}
	socket, err := f.socket()
	if account != nil && f.Socket == "" {
		socket, err = account.defaultSocket()
	}
	switch {
	case err != nil:
		return err
	case d.Status:
		return printStatus(s, socket)
	case d.Stop:
		return stop(s, socket)
	case d.Foreground || isDetached():
		return d.serve(s, daemon.Options{
			Socket: socket, IdleTimeout: time.Duration(d.IdleTimeout), Log: s.Log, Demote: account.become,
			Pool: remote.PoolOptions{MaxIdle: max(f.MaxIdle, 0), MaxAge: time.Duration(d.MaxAge)},
		})
	}
	return detach(s, d.startDir)
}

func printStatus(s *cli.Session, socket string) error {
	status, err := daemon.Query(socket)
	if errors.Is(err, daemon.ErrNotRunning) {
		return cmp.Or(s.WriteValue(value.DictOf("running", false, "socket", socket), value.JSONStyle{}),
			diag.WithHint(err, "remote-exec --daemon starts one"))
	} else if err != nil {
		return err
	}
	return s.WriteValue(value.DictOf(
		"running", true, "socket", socket, "pid", status.PID, "version", status.Version, "uptime_s", status.Uptime,
		"connections", status.Connections, "clients", status.Clients, "jobs", status.Jobs,
	), value.JSONStyle{})
}

func stop(s *cli.Session, socket string) error {
	err := daemon.Stop(socket)
	if errors.Is(err, daemon.ErrNotRunning) {
		s.Notice("%v", err)
		return nil
	}
	return err
}

func (d *Daemon) serve(s *cli.Session, options daemon.Options) (err error) {
	if d.PIDFile != "" {
		if options.PIDFile, err = filepath.Abs(d.PIDFile); err != nil {
			return err
		}
	}
	if err := os.Chdir("/"); err != nil { // so as not to keep a file system busy
		return err
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	server, err := daemon.Listen(options)
	if err != nil {
		return err
	}
	ctx, endJobs := context.WithCancel(context.Background())
	defer endJobs()
	go func() {
		<-signals
		server.Drain()
		<-signals
		endJobs()
	}()
	if err := announceReady(); err != nil {
		s.Log.Warn("cannot say that the daemon is ready: " + err.Error())
	}
	return server.Serve(ctx)
}
