// Package local starts commands on this machine.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Driver implements link.Driver. Its commands get the caller's environment and directory.
type Driver struct {
	env      []string
	dir      string
	identity string
}

// NewDriver returns the Driver for a caller.
func NewDriver(env []string, dir string) *Driver {
	identity := cache.Digest(fmt.Appendf(nil, "%q %q", dir, slices.Sorted(slices.Values(env))))
	return &Driver{env, dir, identity}
}

// Traits implements link.Driver.
func (*Driver) Traits() link.Traits { return link.Traits{Shared: true} }

// Identity implements link.Driver.
func (d *Driver) Identity(_ context.Context, c record.Connection) (string, error) {
	return d.identity + shellOf(c), nil
}

// Close implements link.Driver.
func (*Driver) Close() error { return nil }

// Dial implements link.Driver.
func (d *Driver) Dial(_ context.Context, c record.Connection) (link.Link, error) {
	return d.Through(shellOf(c), "-c"), nil
}

// shellOf returns the program of the executable setting. As in Ansible, its arguments are left out here.
func shellOf(c record.Connection) string {
	program, _, _ := strings.Cut(value.Field[string](c.Options.Dict(), "executable"), " ")
	return cmp.Or(program, "/bin/sh")
}

// Through returns a link that runs each command line as the last argument of a program, such as
// "chroot DIR /bin/sh -c".
func (d *Driver) Through(prefix ...string) link.Link {
	return &localLink{link.NewState(), d, prefix}
}

type localLink struct {
	link.State
	driver *Driver
	prefix []string
}

func (l *localLink) Start(ctx context.Context, command link.Command) (*link.Process, error) {
	if err := cmp.Or(context.Cause(ctx), l.Err()); err != nil {
		return nil, err
	}
	cmd := exec.Command(l.prefix[0], append(slices.Clone(l.prefix[1:]), command.Line)...) //nolint:noctx,gosec // the command outlives ctx
	cmd.Env, cmd.Dir = l.driver.env, command.Dir
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(l.driver.dir, cmd.Dir)
	}
	// A session of its own keeps the terminal's interrupt from a running module.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: command.TTY}
	local := &localProcess{cmd: cmd, exited: make(chan struct{})}
	process, err := local.start(command.TTY)
	if err != nil {
		closeAll(local.ours)
		return nil, link.Classify(fmt.Errorf("cannot start a local command in %s: %w", cmd.Dir, err))
	}
	local.detach = context.AfterFunc(l.Context, func() { closeAll(local.ours) })
	return process, nil
}

type localProcess struct {
	cmd          *exec.Cmd
	ours, theirs []*os.File
	exited       chan struct{}
	detach       func() bool // from the link
}

func (p *localProcess) start(tty bool) (*link.Process, error) {
	connect := p.connectPipes
	if tty {
		connect = p.connectTerminal
	}
	process, err := connect()
	defer closeAll(p.theirs)
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.exited)
	}()
	return process, nil
}

func (p *localProcess) connectPipes() (*link.Process, error) {
	for stream := range 3 {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if stream == syscall.Stdin {
			ours, theirs = theirs, ours
		}
		p.ours, p.theirs = append(p.ours, ours), append(p.theirs, theirs)
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = p.theirs[0], p.theirs[1], p.theirs[2]
	return &link.Process{Stdin: p.ours[0], Stdout: p.ours[1], Stderr: p.ours[2], Control: p}, nil
}

func (p *localProcess) connectTerminal() (*link.Process, error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	p.theirs = []*os.File{blocking, tty}
	master, err := interruptible(blocking)
	if err != nil {
		return nil, err
	}
	p.ours = []*os.File{master}
	if _, err := term.MakeRaw(int(tty.Fd())); err != nil {
		return nil, err
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = tty, tty, tty
	return &link.Process{Stdin: terminal{master}, Stdout: terminal{master}, Stderr: strings.NewReader(""), Control: p}, nil
}

func (p *localProcess) Wait() (int, error) {
	<-p.exited
	if p.cmd.ProcessState == nil {
		return 0, link.ErrLost
	}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return link.SignalStatus + int(status.Signal()), nil
	}
	return p.cmd.ProcessState.ExitCode(), nil
}

func (*localProcess) Ping() {}

func (p *localProcess) Kill() {
	if !await.IsClosed(p.exited) { // afterwards its number may be someone else's
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	}
}

func (p *localProcess) Close() {
	p.detach()
	closeAll(p.ours)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // pipes have nothing to flush
	}
}

// terminal is our side of a pty. As over SSH, its input cannot be closed on its own.
type terminal struct{ master *os.File }

func (t terminal) Write(p []byte) (int, error) { return t.master.Write(p) }
func (t terminal) Close() error                { return nil }

func (t terminal) Read(p []byte) (int, error) {
	n, err := t.master.Read(p)
	if errors.Is(err, syscall.EIO) { // how Linux says that the other side is gone
		err = io.EOF
	}
	return n, err
}

// interruptible returns a copy of file whose Close ends a pending Read.
func interruptible(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}
