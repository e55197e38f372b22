// Package await has the ways to wait on one channel: not at all, for a time, or until a context ends.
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
