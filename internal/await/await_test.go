package await

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"
)

func TestWaitsEndAtAClosedChannelOrAtTheirLimit(t *testing.T) {
	open, closed := make(chan struct{}), make(chan struct{})
	close(closed)
	if IsClosed(nil) || IsClosed(open) || !IsClosed(closed) {
		t.Error("IsClosed is wrong")
	}
	if _, arrived := Within(time.Millisecond, open); arrived {
		t.Error("something arrived on a silent channel")
	}
	if _, arrived := Within(time.Hour, closed); !arrived {
		t.Error("a closing did not count")
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	if err := Receive(ctx, closed); err != nil {
		t.Errorf("a closed channel gave %v", err)
	}
	cancel(io.EOF)
	if err := Receive(ctx, open); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the context's cause", err)
	}
}

func TestGoDeliversTheResult(t *testing.T) {
	if err, arrived := Within(time.Hour, Go(func() error { return io.EOF })); !arrived || !errors.Is(err, io.EOF) {
		t.Errorf("got %v, %v", err, arrived)
	}
}
