// Package shared keeps values that are costly to open, such as connections, for any number of users at a time.
package shared

import (
	"container/list"
	"context"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/await"
)

// Cache holds one value under each key. The number of values without a user is bounded, and the one that has been idle
// longest is disposed of first. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	MaxIdle  int
	IsUsable func(V) bool // whether an opened value may be used again; nil if always
	Dispose  func(V)      // must not block; nil if there is nothing to do

	mu    sync.Mutex
	items map[K]*Item[K, V]
	idle  list.List // the oldest first
}

// Item is a value with its users.
type Item[K comparable, V any] struct {
	Value V

	key    K
	users  int
	place  *list.Element // in idle, if it has no users
	opened chan struct{}
	err    error
	// abandoned says that err is only due to the context of the user who was opening it.
	abandoned bool
}

// Acquire returns the item under key, opening it if need be. The caller must release it.
func (c *Cache[K, V]) Acquire(ctx context.Context, key K, open func() (V, error)) (*Item[K, V], error) {
	for {
		it, isNew := c.reserve(key)
		if isNew {
			it.Value, it.err = open()
			if it.err != nil {
				it.abandoned = ctx.Err() != nil
				c.Evict(it)
			}
			close(it.opened)
		} else if err := await.Receive(ctx, it.opened); err != nil {
			c.Release(it)
			return nil, err
		}
		if it.err == nil && (isNew || c.IsUsable == nil || c.IsUsable(it.Value)) {
			return it, nil
		}
		c.Evict(it)
		c.Release(it)
		if it.err != nil && (isNew || !it.abandoned) {
			return nil, it.err
		}
	}
}

func (c *Cache[K, V]) reserve(key K) (it *Item[K, V], isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if it = c.items[key]; it == nil {
		if c.items == nil {
			c.items = map[K]*Item[K, V]{}
		}
		it, isNew = &Item[K, V]{key: key, opened: make(chan struct{})}, true
		c.items[key] = it
	} else if it.users == 0 {
		c.idle.Remove(it.place)
	}
	it.users++
	return it, isNew
}

// Release ends one use of an item.
func (c *Cache[K, V]) Release(it *Item[K, V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	it.users--
	if it.users > 0 {
		return
	}
	if c.items[it.key] != it {
		c.dispose(it)
		return
	}
	it.place = c.idle.PushBack(it)
	if c.idle.Len() > c.MaxIdle {
		c.remove(c.idle.Front().Value.(*Item[K, V]))
	}
}

// Rekey moves an item to another key, unless that has one.
func (c *Cache[K, V]) Rekey(it *Item[K, V], key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.items[it.key] == it && c.items[key] == nil {
		delete(c.items, it.key)
		it.key, c.items[key] = key, it
	}
}

// Evict takes an item out of the cache. It is disposed of when its last user releases it.
func (c *Cache[K, V]) Evict(it *Item[K, V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(it)
}

// EvictAll evicts the items whose keys match.
func (c *Cache[K, V]) EvictAll(match func(K) bool) {
	c.evictIf(func(it *Item[K, V]) bool { return match(it.key) })
}

// Prune evicts the idle items that are no longer usable.
func (c *Cache[K, V]) Prune() {
	c.evictIf(func(it *Item[K, V]) bool { return it.users == 0 && !c.IsUsable(it.Value) })
}

// Close evicts every item, and keeps none that is opened later once that is idle.
func (c *Cache[K, V]) Close() {
	c.mu.Lock()
	c.MaxIdle = 0
	c.mu.Unlock()
	c.evictIf(func(*Item[K, V]) bool { return true })
}

func (c *Cache[K, V]) evictIf(match func(*Item[K, V]) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, it := range c.items {
		if match(it) {
			c.remove(it)
		}
	}
}

// EvictIdle evicts an idle item, and reports whether there was one.
func (c *Cache[K, V]) EvictIdle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	oldest := c.idle.Front()
	if oldest != nil {
		c.remove(oldest.Value.(*Item[K, V]))
	}
	return oldest != nil
}

// Len returns the number of items.
func (c *Cache[K, V]) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.items)
}

func (c *Cache[K, V]) remove(it *Item[K, V]) {
	if c.items[it.key] != it {
		return
	}
	delete(c.items, it.key)
	if it.users == 0 {
		c.idle.Remove(it.place)
		c.dispose(it)
	}
}

func (c *Cache[K, V]) dispose(it *Item[K, V]) {
	if it.err == nil && c.Dispose != nil {
		c.Dispose(it.Value)
	}
}
