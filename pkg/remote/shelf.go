package remote

import (
	"container/list"
	"context"
	"sync"
)

// shelf holds things that are costly to open. Any number of borrowers share the thing under
// a key; those that nobody has borrowed are bounded, and the longest unused goes first.
type shelf[K comparable, V any] struct {
	maxIdle int
	isFit   func(V) bool // whether an opened thing may be lent again; nil if always
	close   func(V)      // must not block; nil if there is nothing to do

	mu    sync.Mutex
	items map[K]*item[K, V]
	idle  list.List
}

type item[K comparable, V any] struct {
	key    K
	opened chan struct{}
	thing  V
	err    error
	// abandoned says that err is only due to the context of the borrower who was opening it.
	abandoned bool

	borrowers int
	place     *list.Element // in idle
}

// borrow returns the item under key, opening it if need be. The caller must give it back.
func (s *shelf[K, V]) borrow(ctx context.Context, key K, open func() (V, error)) (*item[K, V], error) {
	for {
		it, isNew := s.reserve(key)
		if isNew {
			if it.thing, it.err = open(); it.err != nil {
				it.abandoned = ctx.Err() != nil
				s.retire(it)
			}
			close(it.opened)
		} else if err := s.await(ctx, it); err != nil {
			return nil, err
		}
		if it.err == nil && (isNew || s.isFit == nil || s.isFit(it.thing)) {
			return it, nil
		}
		s.retire(it)
		s.giveBack(it)
		if it.err != nil && (isNew || !it.abandoned) {
			return nil, it.err
		}
	}
}

func (s *shelf[K, V]) reserve(key K) (it *item[K, V], isNew bool) {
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
	it.borrowers++
	return it, isNew
}

func (s *shelf[K, V]) await(ctx context.Context, it *item[K, V]) error {
	select {
	case <-it.opened:
		return nil
	case <-ctx.Done():
		s.giveBack(it)
		return context.Cause(ctx)
	}
}

func (s *shelf[K, V]) giveBack(it *item[K, V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if it.borrowers--; it.borrowers > 0 {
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

// refile moves an item to another key, unless that has one.
func (s *shelf[K, V]) refile(it *item[K, V], key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items[it.key] == it && s.items[key] == nil {
		delete(s.items, it.key)
		it.key, s.items[key] = key, it
	}
}

// retire stops an item from being lent. It is closed when the last borrower gives it back.
func (s *shelf[K, V]) retire(it *item[K, V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(it)
}

func (s *shelf[K, V]) retireAll(match func(K) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, it := range s.items {
		if match(key) {
			s.remove(it)
		}
	}
}

// prune closes the idle items that are no longer fit.
func (s *shelf[K, V]) prune() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, it := range s.items {
		if it.borrowers == 0 && !s.isFit(it.thing) {
			s.remove(it)
		}
	}
}

// shed closes an idle item, and reports whether there was one.
func (s *shelf[K, V]) shed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle.Len() == 0 {
		return false
	}
	s.removeOldest()
	return true
}

func (s *shelf[K, V]) len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.items)
}

func (s *shelf[K, V]) removeOldest() {
	s.remove(s.idle.Front().Value.(*item[K, V]))
}

func (s *shelf[K, V]) remove(it *item[K, V]) {
	if s.items[it.key] != it {
		return
	}
	delete(s.items, it.key)
	if it.borrowers == 0 {
		s.leaveIdle(it)
		s.dispose(it)
	}
}

func (s *shelf[K, V]) leaveIdle(it *item[K, V]) {
	if it.place != nil {
		s.idle.Remove(it.place)
		it.place = nil
	}
}

func (s *shelf[K, V]) dispose(it *item[K, V]) {
	if it.err == nil && s.close != nil {
		s.close(it.thing)
	}
}
