package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

// jumpPool holds one connection to each jump host.
type jumpPool struct {
	mu     sync.Mutex
	byHost map[string]*jump
	closed bool
}

// jump lasts while the pool, a tunnel or its own login holds it.
type jump struct {
	ready   chan struct{} // closed once link or err is set
	link    *sshLink
	err     error
	holders int // guarded by the pool
}

func (j *jump) failed() bool {
	return await.IsClosed(j.ready) && (j.err != nil || j.link.Err() != nil)
}

// hold returns the connection with a key, and starts dial if there is none that works.
func (p *jumpPool) hold(key string, dial func() (*sshLink, error)) *jump {
	p.mu.Lock()
	defer p.mu.Unlock()
	if j := p.byHost[key]; j != nil && !j.failed() {
		j.holders++
		return j
	}
	j := &jump{ready: make(chan struct{}), holders: 2}
	if !p.closed {
		if p.byHost == nil {
			p.byHost = map[string]*jump{}
		}
		p.byHost[key] = j
		j.holders++
	}
	go func() {
		j.link, j.err = dial()
		close(j.ready)
		p.release(j)
	}()
	return j
}

func (p *jumpPool) release(j *jump) {
	p.mu.Lock()
	j.holders--
	last := j.holders == 0
	p.mu.Unlock()
	if last && j.link != nil {
		_ = j.link.Close()
	}
}

func (p *jumpPool) close() {
	p.mu.Lock()
	held := p.byHost
	p.byHost, p.closed = nil, true
	p.mu.Unlock()
	for _, j := range held {
		p.release(j)
	}
}

func (a *attempt) openTunnel(ctx context.Context) (net.Conn, error) {
	key, err := digest(a.host.Jump)
	if err != nil {
		return nil, err
	}
	pool := &a.dialer.jumps
	j := pool.hold(key, func() (*sshLink, error) {
		// Other hosts wait for this login too, so it does not end with ours.
		return a.dialer.connect(context.WithoutCancel(ctx), a.host.Jump, credentials{interactive: true})
	})
	channel, err := a.forward(ctx, j)
	if err != nil {
		pool.release(j)
		return nil, err
	}
	// A channel's Close waits for the peer, so a pipe stands in between.
	ours, theirs := net.Pipe()
	go func() {
		defer pool.release(j)
		splice(theirs, channel)
	}()
	return ours, nil
}

func (a *attempt) forward(ctx context.Context, j *jump) (ssh.Channel, error) {
	resume := a.clock.pause() // the jump host has a deadline of its own
	if err := await.Receive(ctx, j.ready); err != nil {
		return nil, err
	}
	resume()
	if j.err != nil {
		return nil, fmt.Errorf("jump host: %w", j.err)
	}
	channel, err := j.link.openChannel(ctx, "direct-tcpip", forwardRequest(&a.host.Route))
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return nil, fmt.Errorf("the jump host %s could not connect (%v): %s", a.host.Jump.Address(), refusal.Reason, printable(refusal.Message))
	} else if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("jump host %s: %w", a.host.Jump.Address(), errDropped)
	} else if err != nil {
		return nil, err
	}
	go ssh.DiscardRequests(channel.requests)
	return channel, nil
}

func forwardRequest(to *sshconfig.Route) []byte {
	return ssh.Marshal(struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}{to.HostName, uint32(to.Port), "127.0.0.1", 65535}) //nolint:gosec // ports are checked when they are read
}
