// Package await has the ways to wait on one channel or goroutine: not at all, for a time, or until a context ends.
package await

import (
	"context"
	"time"
)

// IsClosed reports whether a channel on which nothing is sent has been closed. A nil one never is.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// Within receives from a channel, unless that takes longer than limit. Its closing counts as an arrival.
func Within[T any](limit time.Duration, from <-chan T) (v T, arrived bool) {
	select {
	case v = <-from:
		return v, true
	case <-time.After(limit):
		return v, false
	}
}

// Receive waits for a channel. If ctx ends first, it returns the cause.
func Receive[T any](ctx context.Context, from <-chan T) error {
	select {
	case <-from:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Go runs work in a goroutine, which ends whether or not anyone waits for its result.
func Go(work func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	return result
}

// Future is something that a goroutine is opening, for one caller to either Wait for or Abandon.
type Future[T any] struct {
	value   T
	done    <-chan error
	discard func(T)
}

// Open starts open, which need not heed any context. What it gives goes to discard if nobody waits for it.
func Open[T any](open func() (T, error), discard func(T)) *Future[T] {
	f := &Future[T]{discard: discard}
	f.done = Go(func() (err error) {
		f.value, err = open()
		return err
	})
	return f
}

// Wait returns the result. If ctx ends first, it abandons that and returns the cause.
func (f *Future[T]) Wait(ctx context.Context) (none T, _ error) {
	select {
	case err := <-f.done:
		return f.value, err
	case <-ctx.Done():
		go f.Abandon()
		return none, context.Cause(ctx)
	}
}

// Abandon waits for the result, and discards it.
func (f *Future[T]) Abandon() {
	if <-f.done == nil {
		f.discard(f.value)
	}
}
