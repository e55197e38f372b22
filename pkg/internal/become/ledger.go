package become

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// maxRefusals is how often a password that no host has accepted may be tried.
const maxRefusals = 3

// Ledger remembers how each password fared, so that a wrong one locks nobody out.
// The zero Ledger is ready, and safe for concurrent use.
type Ledger struct {
	mu        sync.Mutex
	passwords map[string]*history
	settled   chan struct{} // closed at the next verdict
}

type account struct{ host, user string }

type history struct {
	proven  bool
	refused map[account]bool
	pending map[account]bool
}

type verdict int

const (
	undecided verdict = iota
	accepted
	refused
)

// objection says why a password must not be offered, if so.
func (l *Ledger) objection(host, user, password string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.history(password).objection(account{host, user})
}

func (l *Ledger) history(password string) *history {
	if l.passwords == nil {
		l.passwords, l.settled = map[string]*history{}, make(chan struct{})
	}
	if l.passwords[password] == nil {
		l.passwords[password] = &history{refused: map[account]bool{}, pending: map[account]bool{}}
	}
	return l.passwords[password]
}

func (h *history) objection(at account) error {
	var err error
	if h.refused[at] {
		err = errors.New("incorrect become password: this host refused it before, so it was not tried again")
	} else if !h.proven && len(h.refused) >= maxRefusals {
		err = fmt.Errorf("the become password was not tried: it was refused %d times and never accepted", len(h.refused))
	}
	return diag.WithHint(err, "check -K or ansible_become_password")
}

// offer waits until one more refusal would be harmless. The caller then tries the password, and tells what came of it.
func (l *Ledger) offer(ctx context.Context, host, user, password string) (func(verdict), error) {
	at := account{host, user}
	for {
		l.mu.Lock()
		h, settled := l.history(password), l.settled
		err := h.objection(at)
		free := err == nil && !h.pending[at] && (h.proven || len(h.refused)+len(h.pending) < maxRefusals)
		if free {
			h.pending[at] = true
		}
		l.mu.Unlock()
		switch {
		case err != nil:
			return nil, err
		case free:
			return func(v verdict) { l.settle(h, at, v) }, nil
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (l *Ledger) settle(h *history, at account, v verdict) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(h.pending, at)
	h.proven = h.proven || v == accepted
	if v == refused {
		h.refused[at] = true
	}
	close(l.settled)
	l.settled = make(chan struct{})
}
