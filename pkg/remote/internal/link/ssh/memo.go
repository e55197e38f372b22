package ssh

import (
	"context"
	"errors"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
)

// fileVersion is the key for what was parsed from a file, which a play may write and then connect with.
type fileVersion struct {
	path  string
	stamp cache.Stamp
}

func versionOf(path string) fileVersion {
	return fileVersion{path, cache.StampOf(path)}
}

// memo computes the value for each key once. The zero memo is ready, and safe for concurrent use.
type memo[K comparable, V any] struct {
	entries sync.Map
}

type memoEntry[V any] struct {
	sync.Mutex
	settled bool
	value   V
	err     error
}

func (m *memo[K, V]) forget(key K) {
	m.entries.Delete(key)
}

// get keeps errors too, except those that say nothing about the key.
func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	found, _ := m.entries.LoadOrStore(key, new(memoEntry[V]))
	entry, _ := found.(*memoEntry[V])
	entry.Lock()
	defer entry.Unlock()
	if !entry.settled {
		entry.value, entry.err = compute()
		entry.settled = !link.IsExhaustion(entry.err) && !errors.Is(entry.err, context.Canceled) && !errors.Is(entry.err, context.DeadlineExceeded)
	}
	return entry.value, entry.err
}
