package plugin

import (
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Runtime owns a run's bridges. As a rule there is one, but a stream may join the records of several projects.
// A nil Runtime forbids Python.
type Runtime struct {
	// Timeout is that of each bridge.
	Timeout time.Duration

	mu      sync.Mutex
	bridges map[project]*Bridge
	closed  bool
}

// project is what decides which plugins a name can mean.
type project struct {
	ansibleRoot, playbookDir string
	config                   *ansiblecfg.Config
}

// Open returns a project's bridge, which has started nothing if it is new. Its Content is the project's index.
func (r *Runtime) Open(where content.Options, keys *vault.Keyring, log *slog.Logger) (*Bridge, error) {
	open := func(o Options) (_ *Bridge, err error) {
		o.Config, o.Keys, o.Log = where.Config, keys, log
		if o.Content, err = content.Open(where); err != nil {
			return nil, err
		}
		return New(o), nil
	}
	if r == nil {
		return open(Options{Forbid: true})
	}
	dir, err := filepath.Abs(where.PlaybookDir)
	if err != nil {
		return nil, err
	}
	key := project{where.AnsibleRoot, dir, where.Config}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errClosed
	}
	if known := r.bridges[key]; known != nil {
		return known, nil
	}
	bridge, err := open(Options{Timeout: r.Timeout})
	if err != nil {
		return nil, err
	}
	if r.bridges == nil {
		r.bridges = map[project]*Bridge{}
	}
	r.bridges[key] = bridge
	return bridge, nil
}

// Close closes every bridge.
func (r *Runtime) Close() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for _, bridge := range r.bridges {
		bridge.Close()
	}
}
