// Package link says what a way to start commands on a host must do. Each kind of link has a driver below it.
package link

import (
	"context"
	"errors"
	"io"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Driver opens one kind of link on behalf of one caller. It is safe for concurrent use.
type Driver interface {
	Traits() Traits
	// Identity returns a digest of all that decides who logs in where. A link may serve in place of a new one
	// with the same identity, even one from another Driver of the kind.
	Identity(ctx context.Context, c record.Connection) (string, error)
	// Dial connects and logs in; ctx bounds only that. An error other than ErrExhausted or a SetupError means that the
	// host is unreachable.
	Dial(ctx context.Context, c record.Connection) (Link, error)
	// Close frees what the Driver holds. Its links live on until they are closed themselves.
	Close() error
}

// Traits are the ways in which kinds of link differ for their users.
type Traits struct {
	// Shared says that one link serves all inventory hosts.
	Shared bool
	// FewSessions says that the host allows only some commands at a time.
	FewSessions bool
	// LoginShell says that the user's own shell runs a Command, rather than /bin/sh.
	LoginShell bool
	// MayIgnoreKill says that Kill is only a request to the host.
	MayIgnoreKill bool
	// Relayed says that a client program, such as docker, stands between. Kill ends only that, and there is no terminal.
	Relayed bool
	// HoldsDir says that commands keep a directory of this machine busy, which other jobs may want to unmount.
	HoldsDir bool
}

// Link is a way to start commands on one host. It is safe for concurrent use.
type Link interface {
	// Start begins a command; ctx bounds only the starting. Unless the error is ErrLost, a
	// command that failed to start surely did not run.
	Start(ctx context.Context, command Command) (*Process, error)
	// Done is closed when the link is dead.
	Done() <-chan struct{}
	// Err says why the link is dead. It is nil until then.
	Err() error
	// Close ends the link without waiting for the host. Running commands see the end of their
	// input; they are not killed.
	Close()
}

// Command is something to run.
type Command struct {
	// Line is run by the login shell or by the link's own: see Traits.
	Line string
	// TTY asks for a terminal without echo or newline translation. Stderr then arrives on Stdout.
	TTY bool
	// Dir is where a local command starts, if not in the driver's directory.
	Dir string
}

// Process is a started command. Read both of its outputs, since either can hold up the other.
// An output ends with io.EOF only if all of it has arrived.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader
	Control
}

// Control is the part of a Process that each driver implements.
type Control interface {
	// Wait returns the exit status, or SignalStatus plus the number of the fatal signal, as soon as the
	// command has ended, even if its children keep the outputs open. Without a status the error is ErrLost.
	Wait() (int, error)
	// Ping returns when the host has answered, and so all that it sent before has arrived, or when the link is dead.
	Ping()
	// Kill sends SIGKILL to the command's process group.
	Kill()
	// Close frees the pipes. It does not end the command.
	Close()
}

// SignalStatus is what shells add to the number of a fatal signal.
const SignalStatus = 128

var (
	// ErrLost means that the link died under a command, which may or may not have run.
	ErrLost = errors.New("the connection was lost")
	// ErrExhausted means that this machine ran out of descriptors, ports or processes. It says
	// nothing about the host, and trying again may work once something has been closed.
	ErrExhausted = errors.New("this machine is out of resources")
	// ErrClosed is the Err of a link that was closed.
	ErrClosed = errors.New("the connection was closed on this side")
)

// SetupError is an error from Dial that lies with this machine's settings. Like Ansible, we fail the task for it,
// and do not call the host unreachable.
type SetupError struct{ Err error }

func (e SetupError) Error() string { return e.Err.Error() }
func (e SetupError) Unwrap() error { return e.Err }

// State implements a Link's Done, Err and Close.
type State struct {
	context.Context //nolint:containedctx // used as a latch that keeps its first cause
	// End marks the link as dead.
	End context.CancelCauseFunc
}

// NewState returns the State of a link that works.
func NewState() State {
	ended, end := context.WithCancelCause(context.Background())
	return State{ended, end}
}

// Err implements Link.
func (s State) Err() error { return context.Cause(s.Context) }

// Close implements Link.
func (s State) Close() { s.End(ErrClosed) }
