package pwhash

import (
	"github.com/fleetpipe/fleetpipe/internal/once"
)

// Memo computes each hash that has a given salt once, however many hosts ask for it: one takes a
// good part of a second. The zero Memo is ready, and safe for concurrent use.
type Memo struct {
	hashes once.Map[request, string]
}

type request struct {
	password, scheme string
	Options
}

// Hash is the function [Hash].
func (m *Memo) Hash(password, scheme string, o Options) (string, error) {
	compute := func() (string, error) { return Hash(password, scheme, o) }
	if o.Salt == "" {
		return compute()
	}
	return m.hashes.Get(request{password, scheme, o}, compute)
}
