// Package once does a thing one time, however many hosts or goroutines ask for it.
package once

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// Map computes the value for each key once. The zero Map is ready, and safe for concurrent use.
//
// An error is kept as a value is, so that a thousand hosts do not repeat a failure or a prompt.
// The exceptions are errors that may not happen again: a context that ended, a file that does not
// exist yet, and a shortage of descriptors, memory or processes. After one, the next caller computes.
type Map[K comparable, V any] struct {
	entries sync.Map
}

type entry[V any] struct {
	computing sync.Mutex
	done      atomic.Bool
	value     V
	err       error
}

// Get returns what compute gave for the key. Callers with the same key wait for the first.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	found, ok := m.entries.Load(key)
	if !ok {
		found, _ = m.entries.LoadOrStore(key, new(entry[V]))
	}
	e := found.(*entry[V])
	if e.done.Load() {
		return e.value, e.err
	}
	e.computing.Lock()
	defer e.computing.Unlock()
	if !e.done.Load() {
		e.value, e.err = compute()
		e.done.Store(e.err == nil || !isTransient(e.err))
	}
	return e.value, e.err
}

// Value is [Map.Get] for work that cannot fail.
func (m *Map[K, V]) Value(key K, compute func() V) V {
	v, _ := m.Get(key, func() (V, error) { return compute(), nil })
	return v
}

// Forget makes the next caller compute the key's value again.
func (m *Map[K, V]) Forget(key K) {
	m.entries.Delete(key)
}

// Clear forgets every key.
func (m *Map[K, V]) Clear() {
	m.entries.Clear()
}

func isTransient(err error) bool {
	return diag.IsAny(err, context.Canceled, context.DeadlineExceeded, fs.ErrNotExist,
		syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.EAGAIN)
}

// Warnings logs each distinct warning once. The zero value is ready, and safe for concurrent use.
type Warnings struct {
	given sync.Map
}

// Warn logs a message unless it has been logged before. A nil logger drops it.
func (w *Warnings) Warn(log *slog.Logger, message string, attributes ...any) {
	w.WarnAt(log, diag.Place{}, message, attributes...)
}

// WarnAt logs a message once for each file, at the first line that gives rise to it.
func (w *Warnings) WarnAt(log *slog.Logger, place diag.Place, message string, attributes ...any) {
	if _, repeated := w.given.LoadOrStore([2]string{place.File, message}, true); !repeated && log != nil {
		log.Warn(place.Wrap(errors.New(message)).Error(), attributes...)
	}
}

// Regexp returns a function that compiles a pattern at its first call, so that no program pays for it at start-up.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
