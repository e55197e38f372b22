package transport

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// maxRefusals is how often a password may be refused before any host has accepted it.
const maxRefusals = 3

// account is a user with a password that may be wrong.
type account struct{ user, password string }

// passwordGuard keeps a wrong password from locking an account that many hosts share.
type passwordGuard struct {
	histories memo[account, *passwordHistory]
}

type passwordHistory struct {
	mu        sync.Mutex
	proven    bool
	refusedBy map[string]bool
	refusals  int
	trying    map[string]int // by server
	inFlight  int
	changed   chan struct{} // closed and replaced when a try ends
}

// admit waits until a server may be sent the password. The caller must call settle with the result.
func (g *passwordGuard) admit(ctx context.Context, who account, server string) (settle func(accepted bool), err error) {
	history, _ := g.histories.get(who, func() (*passwordHistory, error) {
		return &passwordHistory{refusedBy: map[string]bool{}, trying: map[string]int{}, changed: make(chan struct{})}, nil
	})
	for ctx.Err() == nil {
		wait, err := history.begin(server)
		if err != nil {
			return nil, err
		}
		if wait == nil {
			return func(accepted bool) { history.end(server, accepted) }, nil
		}
		select {
		case <-wait:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// begin starts a try, or returns what to wait for. Until the password is proven, no more tries
// are under way than may still fail.
func (h *passwordHistory) begin(server string) (wait <-chan struct{}, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.refusedBy[server]:
		return nil, errors.New("the password was refused by this host before, so it was not tried again")
	case h.proven:
	case h.refusals >= maxRefusals:
		return nil, fmt.Errorf("the password was not tried, since %d hosts refused it and none accepted it", h.refusals)
	case h.refusals+h.inFlight >= maxRefusals, h.trying[server] > 0:
		return h.changed, nil
	}
	h.inFlight++
	h.trying[server]++
	return nil, nil
}

func (h *passwordHistory) end(server string, accepted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
	h.trying[server]--
	if accepted {
		h.proven = true
	} else {
		h.refusedBy[server] = true
		h.refusals++
	}
	close(h.changed)
	h.changed = make(chan struct{})
}
