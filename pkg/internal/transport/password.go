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

// verdict is what a server said to a password.
type verdict int

const (
	accepted verdict = iota
	refused
	unanswered // the connection broke first
)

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
func (g *passwordGuard) admit(ctx context.Context, who account, server string) (settle func(verdict), err error) {
	history, _ := g.histories.get(who, func() (*passwordHistory, error) {
		return &passwordHistory{refusedBy: map[string]bool{}, trying: map[string]int{}, changed: make(chan struct{})}, nil
	})
	for ctx.Err() == nil {
		wait, err := history.begin(server)
		if err != nil {
			return nil, err
		}
		if wait == nil {
			return func(v verdict) { history.end(server, v) }, nil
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

func (h *passwordHistory) end(server string, v verdict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
	h.trying[server]--
	if v == accepted {
		h.proven = true
	} else if v == refused || !h.proven { // hanging up is also a way to refuse
		h.refusedBy[server] = true
		h.refusals++
	}
	close(h.changed)
	h.changed = make(chan struct{})
}
