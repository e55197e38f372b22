package remote

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shared"
)

const (
	defaultMaxIdle = 1024
	maxIdleBundles = 128
)

// PoolOptions bound a Pool.
type PoolOptions struct {
	MaxIdle int           // connections that have no job; 1,024 if zero
	MaxAge  time.Duration // past which a connection gets no new job; no limit if zero
}

// Pool keeps connections and interpreters warm between jobs. It is safe for concurrent use.
//
// A connection serves only the inventory host, the credentials and the host-key policy that it was made for.
type Pool struct {
	connections shared.Cache[connectionKey, *connection]
	bundles     shared.Cache[bundleKey, *agent.Bundle]
	holders     holders
	// running counts the jobs that hold descriptors, and so will free some.
	running atomic.Int64
}

type connectionKey struct {
	host     string // empty for the local machine, which all local hosts share
	identity string
}

type bundleKey struct{ digest, preload string }

// NewPool returns an empty Pool.
func NewPool(options PoolOptions) *Pool {
	p := &Pool{}
	p.bundles.MaxIdle = maxIdleBundles
	p.connections.MaxIdle = cmp.Or(options.MaxIdle, defaultMaxIdle)
	p.connections.Dispose = (*connection).close
	p.connections.IsUsable = func(c *connection) bool {
		return c.Link.Err() == nil && (options.MaxAge == 0 || time.Since(c.made) < options.MaxAge)
	}
	return p
}

// Len returns the number of connections.
func (p *Pool) Len() int {
	return p.connections.Len()
}

// Prune closes the idle connections that are dead or too old.
func (p *Pool) Prune() {
	p.connections.Prune()
}

// Close closes every connection, each as soon as it has no job.
func (p *Pool) Close() error {
	p.connections.EvictAll(func(connectionKey) bool { return true })
	return nil
}

// reset evicts the connections to a host, and the one to this machine, which may be that host.
func (p *Pool) reset(host string) {
	p.holders.switchTo(hold{})
	p.connections.EvictAll(func(key connectionKey) bool { return key.host == host || key.host == "" })
}
