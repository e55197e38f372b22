package pwhash

import "sync"

// Memo computes each hash that has a given salt once, however many hosts ask for it: one takes a
// good part of a second. The zero Memo is ready, and safe for concurrent use.
type Memo struct {
	hashes sync.Map // from request to its func() (string, error)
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
	known, _ := m.hashes.LoadOrStore(request{password, scheme, o}, sync.OnceValues(compute))
	once, _ := known.(func() (string, error))
	return once()
}
