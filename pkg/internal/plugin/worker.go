package plugin

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// Worker is one fork of the server. It runs one call at a time, and those that the call's handlers make.
type Worker struct {
	link   *link
	server *server
	pid    int

	ending sync.Once
	ended  string // how its process ended
}

// Do makes a call and returns its answer. If ctx ends or the process dies, the worker is closed, and this
// and all later calls fail. An exception in Python is an [*Error], after which the worker is still good.
func (w *Worker) Do(ctx context.Context, call *Call) (any, error) {
	answer, err := w.link.do(ctx, call)
	if w.link.broken == nil {
		return answer, err
	}
	w.Close()
	if errors.Is(w.link.broken, errLost) {
		return nil, diag.WithHint(fmt.Errorf("%w: it %s", errLost, w.ended), "-v shows what it printed")
	}
	return nil, w.link.broken
}

// Close kills the worker and all that it has started. It may be called at any time, from any goroutine.
func (w *Worker) Close() {
	w.ending.Do(func() {
		w.ended = w.server.end(w.pid)
		_ = w.link.conn.Close() // nothing is waiting to be written
	})
}
