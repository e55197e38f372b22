// Package caches runs the cache plugins that keep hosts' facts.
package caches

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Plugin is one cache plugin, which starts at its first use. It is safe for concurrent use.
type Plugin struct {
	Bridge *plugin.Bridge
	Name   string

	mu sync.Mutex
	// One worker serves the whole run, since a plugin may hold a connection, or remember what it has stored.
	worker *plugin.Worker
}

// Get returns nil for a host whose facts are missing or have expired. All that it returns is data.
func (p *Plugin) Get(host string) (*value.Dict, error) {
	answer, err := p.call("get", "host", host)
	facts, isDict := answer.(*value.Dict)
	if answer != nil && !isDict {
		return nil, fmt.Errorf("the cache plugin %s returned %s, not a dict of facts", p.Name, value.TypeName(answer))
	}
	return facts, err
}

// Set replaces a host's facts.
func (p *Plugin) Set(host string, facts *value.Dict) error {
	_, err := p.call("put", "host", host, "facts", facts)
	return err
}

// Delete forgets a host's facts, if it has any.
func (p *Plugin) Delete(host string) error {
	_, err := p.call("delete", "host", host)
	return err
}

func (p *Plugin) call(function string, args ...any) (answer any, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.worker == nil {
		p.worker, err = p.Bridge.Fork(context.Background(), "cache")
	}
	if err == nil {
		call := &plugin.Call{Name: "cache." + function, Args: value.DictOf(append(args, "name", p.Name)...)}
		answer, err = p.Bridge.DoOn(context.Background(), p.worker, call)
	}
	if err == nil {
		return answer, nil
	}
	// A plugin that crashed or hung costs one call. After an exception its worker is still good.
	if _, isException := errors.AsType[*plugin.Error](err); !isException {
		p.worker.Close()
		p.worker = nil
	}
	return nil, fmt.Errorf("the cache plugin %s: %w", p.Name, err)
}
