package access

import (
	"context"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Transports runs the plugins that resolved settings name. It keeps the code that runs jobs, and so the daemon,
// apart from the code that finds plugins and starts Python.
type Transports interface {
	// Connect opens a connection plugin for one job, with its become method. reset first ends any login that the
	// plugin keeps between jobs.
	Connect(ctx context.Context, a record.Access, reset bool) (Session, error)
	// Become loads a become plugin, for use on a connection of ours.
	Become(ctx context.Context, as record.Become) (*BecomePlugin, error)
}

// Session is an open connection plugin. When a call's context ends, so do the plugin and what it started here.
type Session interface {
	// Stage sends ahead what a command needs. One without input goes to the plugin as it is, any other under a shell.
	Stage(ctx context.Context, line string, stdin []byte) (Staged, error)
	// Close removes the job's files from the host, and closes the connection.
	Close(ctx context.Context) error
}

// Staged runs a command to its end.
type Staged func() (status int, stdout, stderr []byte, err error)

// UnreachableError is the error of a plugin that cannot reach its host.
type UnreachableError struct{ Err error }

func (e UnreachableError) Error() string { return e.Err.Error() }

// BecomePlugin is a become plugin with its options set.
type BecomePlugin struct {
	User, Password string // as the plugin has worked them out
	NeedsTTY       bool
	// Refusals are the words with which its program turns a password down, and Demands those with which it misses one.
	Refusals, Demands []string
	// Line returns the line for sh that runs a command under a shell, and a test for the prompt that this line leads to.
	Line func(shell, command string) (line string, isPrompt func(output string) bool, err error)
}
