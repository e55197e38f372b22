package remote

import (
	"container/list"
	"context"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/await"
)

// sharedCache holds values that are costly to open, such as connections. Any number of users share the value under a
// key. The number of values without a user is bounded, and the one that has been idle longest is closed first.
type sharedCache[K comparable, V any] struct {
	maxIdle  int
	isUsable func(V) bool // whether an opened value may be used again; nil if always
	close    func(V)      // must not block; nil if there is nothing to do

	mu    sync.Mutex
	items map[K]*item[K, V]
	idle  list.List
}

type item[K comparable, V any] struct {
	key    K
	opened chan struct{}
	value  V
	err    error
	// abandoned says that err is only due to the context of the user who was opening it.
	abandoned bool

	users int
	place *list.Element // in idle
}

// acquire returns the item under key, opening it if need be. The caller must release it.
func (s *sharedCache[K, V]) acquire(ctx context.Context, key K, open func() (V, error)) (*item[K, V], error) {
	for {
		it, isNew := s.reserve(key)
		if isNew {
			it.value, it.err = open()
			if it.err != nil {
				it.abandoned = ctx.Err() != nil
				s.evict(it)
			}
			close(it.opened)
		} else if err := await.Receive(ctx, it.opened); err != nil {
			s.release(it)
			return nil, err
		}
		if it.err == nil && (isNew || s.isUsable == nil || s.isUsable(it.value)) {
			return it, nil
		}
		s.evict(it)
		s.release(it)
		if it.err != nil && (isNew || !it.abandoned) {
			return nil, it.err
		}
	}
}

func (s *sharedCache[K, V]) reserve(key K) (it *item[K, V], isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if it = s.items[key]; it == nil {
		if s.items == nil {
			s.items = map[K]*item[K, V]{}
		}
		it, isNew = &item[K, V]{key: key, opened: make(chan struct{})}, true
		s.items[key] = it
	}
	s.leaveIdle(it)
	it.users++
	return it, isNew
}

func (s *sharedCache[K, V]) release(it *item[K, V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	it.users--
	if it.users > 0 {
		return
	}
	if s.items[it.key] != it {
		s.dispose(it)
		return
	}
	it.place = s.idle.PushBack(it)
	if s.idle.Len() > s.maxIdle {
		s.removeOldest()
	}
}

// rekey moves an item to another key, unless that has one.
func (s *sharedCache[K, V]) rekey(it *item[K, V], key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items[it.key] == it && s.items[key] == nil {
		delete(s.items, it.key)
		it.key, s.items[key] = key, it
	}
}

// evict takes an item out of the cache. It is closed when its last user releases it.
func (s *sharedCache[K, V]) evict(it *item[K, V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(it)
}

func (s *sharedCache[K, V]) evictAll(match func(K) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, it := range s.items {
		if match(key) {
			s.remove(it)
		}
	}
}

// prune closes the idle items that are no longer usable.
func (s *sharedCache[K, V]) prune() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, it := range s.items {
		if it.users == 0 && !s.isUsable(it.value) {
			s.remove(it)
		}
	}
}

// evictIdle closes an idle item, and reports whether there was one.
func (s *sharedCache[K, V]) evictIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle.Len() == 0 {
		return false
	}
	s.removeOldest()
	return true
}

func (s *sharedCache[K, V]) len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.items)
}

func (s *sharedCache[K, V]) removeOldest() {
	s.remove(s.idle.Front().Value.(*item[K, V]))
}

func (s *sharedCache[K, V]) remove(it *item[K, V]) {
	if s.items[it.key] != it {
		return
	}
	delete(s.items, it.key)
	if it.users == 0 {
		s.leaveIdle(it)
		s.dispose(it)
	}
}

func (s *sharedCache[K, V]) leaveIdle(it *item[K, V]) {
	if it.place != nil {
		s.idle.Remove(it.place)
		it.place = nil
	}
}

func (s *sharedCache[K, V]) dispose(it *item[K, V]) {
	if it.err == nil && s.close != nil {
		s.close(it.value)
	}
}
