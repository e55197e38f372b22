// Package plugin is the bridge to projects' and collections' Python plugins.
//
// At the first need a [Bridge] starts one server on the user's ansible-core. The server imports Ansible and
// then only forks. Each [Worker] has a socket of its own, on which a [Call] names a function of the Python
// package fleetpipe_plugins and serves that function's requests until it returns.
//
// This package knows processes, the protocol and plain values. Each kind of plugin has a package below it.
package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// DefaultTimeout is how long one call of a filter, test, lookup, inventory or vars plugin may take.
const DefaultTimeout = 2 * time.Minute

// ErrUnavailable is in the error for a plugin that is needed where no plugin can run.
var ErrUnavailable = errors.New("Python plugins cannot run") //nolint:staticcheck // it begins with a name

var errClosed = errors.New("the run has ended")

// Options configure a Bridge. Only Content is required.
type Options struct {
	Content *content.Index
	Config  *ansiblecfg.Config
	Keys    *vault.Keyring
	Log     *slog.Logger
	// Timeout bounds each call of [Bridge.Do]. Zero means DefaultTimeout.
	Timeout time.Duration
	// Forbid makes every need of Python an error.
	Forbid bool
}

// Bridge runs plugins for one program. It is safe for concurrent use.
type Bridge struct {
	Options
	warnings once.Warnings
	pool     pool
	tooSlow  error

	mu     sync.Mutex
	server *server
	failed error // why no server can be started
}

// New returns a bridge that has started nothing.
func New(o Options) *Bridge {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	tooSlow := diag.WithHint(fmt.Errorf("it did not finish in %s", o.Timeout), "if it needs longer, raise --plugin-timeout")
	return &Bridge{Options: o, tooSlow: tooSlow, pool: pool{ready: make(chan struct{}, maxPooled)}}
}

// Check returns an error if plugins cannot run, as far as that shows without starting Python.
func (b *Bridge) Check() error {
	switch {
	case b.Forbid:
		return diag.WithHint(fmt.Errorf("%w with --no-plugins", ErrUnavailable), "leave the flag out, or do without the plugin")
	case b.Content.Root == "":
		return diag.WithHint(fmt.Errorf("%w without ansible-core", ErrUnavailable),
			"install ansible-core, or name its directory with --ansible-root")
	case b.Content.Minor() < content.OldestMinor:
		return diag.WithHint(fmt.Errorf("%w on ansible-core %s", ErrUnavailable, b.Content.Version),
			fmt.Sprintf("install 2.%d or later, and put its programs on PATH", content.OldestMinor))
	}
	return nil
}

// Fork returns a new worker, which the caller must close. The server first imports the named modules of
// fleetpipe_plugins, so that what they import is paid for once and not in every worker.
func (b *Bridge) Fork(ctx context.Context, modules ...string) (*Worker, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s, err := b.runningServer()
	if err != nil {
		return nil, err
	}
	return s.fork(modules)
}

// DoOn makes a call on a given worker, within the bridge's timeout.
func (b *Bridge) DoOn(ctx context.Context, w *Worker, call *Call) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.Timeout, b.tooSlow)
	defer cancel()
	return w.Do(ctx, call)
}

// runningServer starts the server at the first need, and again if something has killed it.
func (b *Bridge) runningServer() (*server, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server != nil && b.server.isGone() {
		b.server.close()
		b.server = nil
	}
	if b.server == nil && b.failed == nil {
		if b.failed = b.Check(); b.failed == nil {
			b.Content.WarnIfUntested(b.Log)
			b.server, b.failed = startServer(b)
		}
	}
	return b.server, b.failed
}

// Close ends the server, every worker, and all that plugins have started. Calls in progress fail.
// A program that dies without it leaves nothing behind either, since the server watches its socket.
func (b *Bridge) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server != nil {
		b.server.close()
	}
	b.server, b.failed = nil, errClosed
}
