package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shared"
)

// openTunnel returns a stream through the jump host, whose one connection all hosts share.
func (a *attempt) openTunnel(ctx context.Context) (net.Conn, error) {
	jump, err := a.acquireJump(ctx)
	if err != nil {
		return nil, err
	}
	channel, err := a.forward(ctx, jump.Value)
	if err != nil {
		a.dialer.jumps.Release(jump)
		return nil, err
	}
	// A channel's Close waits for the peer, so a pipe stands in between.
	ours, theirs := net.Pipe()
	go func() {
		defer a.dialer.jumps.Release(jump)
		splice(theirs, channel)
	}()
	return ours, nil
}

type jumpItem = shared.Item[string, *sshLink]

func (a *attempt) acquireJump(ctx context.Context) (*jumpItem, error) {
	key, err := digest(a.host.Jump)
	if err != nil {
		return nil, err
	}
	defer a.clock.pause()()                             // the jump host has a deadline of its own
	d, detached := a.dialer, context.WithoutCancel(ctx) // other hosts wait for this login too, so it does not end with ours
	dial := func() (*sshLink, error) { return d.connect(detached, a.host.Jump, credentials{interactive: true}) }
	jump, err := await.Open(func() (*jumpItem, error) { return d.jumps.Acquire(detached, key, dial) }, d.jumps.Release).Wait(ctx)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("jump host: %w", err)
	}
	return jump, err
}

func (a *attempt) forward(ctx context.Context, jump *sshLink) (ssh.Channel, error) {
	channel, err := jump.openChannel("direct-tcpip", forwardRequest(&a.host.Route)).Wait(ctx)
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
