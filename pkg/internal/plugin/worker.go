package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// Worker is one fork of the server. It runs one call at a time, and those that the call's handlers make.
type Worker struct {
	link *link
	// end kills the process at its first call, and returns how it ended.
	end func() string
}

// Do makes a call and returns its answer. If ctx ends or the process dies, the worker is closed, and this
// and all later calls fail. An exception in Python is an [*Error], after which the worker is still good.
func (w *Worker) Do(ctx context.Context, call *Call) (any, error) {
	answer, err := w.link.do(ctx, call)
	if w.link.broken == nil {
		return answer, err
	}
	ended := w.end()
	if errors.Is(w.link.broken, errLost) {
		return nil, diag.WithHint(fmt.Errorf("%w: it %s", errLost, ended), "-v shows what it printed")
	}
	return nil, w.link.broken
}

// Close kills the worker and all that it has started. It may be called at any time, from any goroutine, and on nil.
func (w *Worker) Close() {
	if w != nil {
		w.end()
	}
}
