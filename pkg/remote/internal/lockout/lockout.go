// Package lockout keeps a wrong password from locking an account that many hosts share.
package lockout

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/once"
)

// MaxRefusals is how often a password may be refused before any host has accepted it.
const MaxRefusals = 3

// Verdict is what came of a try.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota // the try ended for a reason other than the password
	Accepted
	Refused
	// HungUp counts as a refusal until some host has accepted the password.
	HungUp
)

// Try is a password, and a host at which it might be tried.
type Try struct {
	User, Password string
	Host           string
}

// Guard remembers how each password has fared. The zero Guard is ready, and safe for concurrent use.
// Its errors are worded to follow "the password".
type Guard struct {
	histories once.Map[account, *history]
	mu        sync.Mutex // guards what each history holds
}

type account struct{ user, password string }

// history holds sets of hosts.
type history struct {
	accepted, refused, pending map[string]bool
	settled                    chan struct{} // closed and replaced at each verdict
}

func (g *Guard) historyOf(try Try) *history {
	return g.histories.Value(account{try.User, try.Password}, func() *history {
		return &history{map[string]bool{}, map[string]bool{}, map[string]bool{}, make(chan struct{})}
	})
}

// Check says why a try must not be made, if so.
func (g *Guard) Check(try Try) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.historyOf(try).check(try.Host)
}

func (h *history) check(host string) error {
	switch {
	case h.refused[host]:
		return errors.New("was refused by this host before, so it was not tried again")
	case len(h.accepted) == 0 && len(h.refused) >= MaxRefusals:
		return fmt.Errorf("was not tried, since %d hosts refused it and none accepted it", len(h.refused))
	}
	return nil
}

// Admit waits until one more refusal would be harmless. The caller then makes the try, and must Settle it.
func (g *Guard) Admit(ctx context.Context, try Try) error {
	for ctx.Err() == nil {
		wait, err := g.begin(try)
		if wait == nil {
			return err
		}
		_ = await.Receive(ctx, wait) // the loop looks at ctx
	}
	return fmt.Errorf("was not tried: %w", context.Cause(ctx))
}

// begin starts a try, or returns what to wait for. No more tries are under way than may still fail.
func (g *Guard) begin(try Try) (wait <-chan struct{}, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.historyOf(try)
	if err := h.check(try.Host); err != nil || h.accepted[try.Host] {
		return nil, err
	}
	if h.pending[try.Host] || len(h.accepted) == 0 && len(h.refused)+len(h.pending) >= MaxRefusals {
		return h.settled, nil
	}
	h.pending[try.Host] = true
	return nil, nil
}

// Settle ends a try that was admitted.
func (g *Guard) Settle(try Try, verdict Verdict) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.historyOf(try)
	delete(h.pending, try.Host)
	switch {
	case verdict == Accepted:
		h.accepted[try.Host] = true
	case verdict == Refused, verdict == HungUp && len(h.accepted) == 0:
		h.refused[try.Host] = true
	}
	close(h.settled)
	h.settled = make(chan struct{})
}
