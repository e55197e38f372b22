package await

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestFutureDiscardsWhatNobodyWaitsFor(t *testing.T) {
	ready, discarded := make(chan int, 1), make(chan int, 1)
	open := func() *Future[int] {
		return Open(func() (int, error) { return <-ready, nil }, func(v int) { discarded <- v })
	}
	ready <- 1
	if v, err := open().Wait(t.Context()); v != 1 || err != nil {
		t.Errorf("got %d, %v; want 1", v, err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := open().Wait(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	ready <- 2
	if v, _ := Within(time.Minute, discarded); v != 2 {
		t.Errorf("discarded %d, want 2", v)
	}
}
