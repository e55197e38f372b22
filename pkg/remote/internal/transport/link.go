// Package transport opens links to hosts, over SSH or on this machine, and starts commands on them.
//
// A Dialer behaves as OpenSSH's client does when Ansible calls it: it reads the same command-line
// options, configuration files, keys, agents and known_hosts files, but parses them once for all hosts.
package transport

import (
	"context"
	"errors"
	"io"
)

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
	Close() error
}

// Command is something to run.
type Command struct {
	// Line is run by the login shell of an SSH host, and by /bin/sh on this machine.
	Line string
	// TTY asks for a terminal without echo or newline translation. Stderr then arrives on Stdout.
	TTY bool
	// Dir is where a local command starts, if not in the dialer's folder.
	Dir string
}

// Process is a started command. Read both of its outputs, since either can hold up the other.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader

	control control
}

type control interface {
	wait() (int, error)
	ping()
	kill()
	release()
}

// Wait returns the exit status, or 128 plus the number of the fatal signal, as soon as the command
// has ended, even if its children keep the outputs open. Without a status the error is ErrLost.
func (p *Process) Wait() (int, error) { return p.control.wait() }

// Ping returns when the host has answered, and so all that it sent before has arrived, or when the link is dead.
func (p *Process) Ping() { p.control.ping() }

// Kill sends SIGKILL to the command's process group. Some SSH servers ignore the request.
func (p *Process) Kill() { p.control.kill() }

// Close frees the pipes. It does not end the command.
func (p *Process) Close() { p.control.release() }

var (
	// ErrLost means that the link died under a command, which may or may not have run.
	ErrLost = errors.New("the connection was lost")
	// ErrExhausted means that this machine ran out of descriptors, ports or processes. It says
	// nothing about the host, and trying again may work once something has been closed.
	ErrExhausted = errors.New("this machine is out of resources")

	errClosed = errors.New("the connection was closed on this side")
)

// life implements a Link's Done and Err.
type life struct {
	ended context.Context //nolint:containedctx // used as a latch that keeps its first cause
	end   context.CancelCauseFunc
}

func newLife() life {
	ended, end := context.WithCancelCause(context.Background())
	return life{ended, end}
}

func (l life) Done() <-chan struct{} { return l.ended.Done() }
func (l life) Err() error            { return context.Cause(l.ended) }
