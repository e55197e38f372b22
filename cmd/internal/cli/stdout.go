package cli

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
)

// ErrClosedPipe means that nobody reads stdout any more. Returned from Run, it ends a program quietly.
var ErrClosedPipe = errors.New("stdout is closed")

// Cause returns the text of an error that ended a program, or "" if there is none or it is a quiet one.
func Cause(err error) string {
	if err == nil || errors.Is(err, ErrClosedPipe) {
		return ""
	}
	return err.Error()
}

var errStalled = errors.New("the output is incomplete, because nothing was reading it")

const (
	flushSize  = 512 << 10 // handing a buffer to another goroutine costs as much as writing 64 KiB
	flushDelay = 2 * time.Millisecond
)

// flushingWriter joins a burst of small writes into one, yet never keeps a line from its reader for long.
type flushingWriter struct {
	file io.Writer
	// cancelled is closed when the program must end. A write then waits for its reader only briefly.
	cancelled <-chan struct{}
	// ended drops all further output, which would only tell of cancelled work.
	ended atomic.Bool

	mutex            sync.Mutex
	pending, sending []byte
	sent             <-chan error // nil unless a write is under way
	scheduled        bool
	err              error // the first failure, which every later call repeats
}

func (w *flushingWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.ended.Load() {
		return 0, context.Canceled
	}
	if w.err != nil {
		return 0, w.err
	}
	w.pending = append(w.pending, data...)
	if len(w.pending) >= flushSize {
		w.send()
	} else if !w.scheduled {
		w.scheduled = true
		time.AfterFunc(flushDelay, func() { _ = w.Flush() })
	}
	return len(data), w.err
}

func (w *flushingWriter) Flush() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.scheduled = false
	w.send()
	w.wait()
	return w.err
}

// send writes from another goroutine, since nothing can interrupt a write to a full pipe. The program meanwhile fills
// the other buffer.
func (w *flushingWriter) send() {
	w.wait()
	if w.err != nil || len(w.pending) == 0 {
		return
	}
	w.pending, w.sending = w.sending[:0], w.pending
	w.sent = await.Go(func() error {
		_, err := w.file.Write(w.sending)
		return err
	})
}

func (w *flushingWriter) wait() {
	if w.sent == nil {
		return
	}
	select {
	case w.err = <-w.sent:
	case <-w.cancelled:
		var arrived bool
		if w.err, arrived = await.Within(grace, w.sent); !arrived {
			w.err = errStalled
		}
	}
	w.sent = nil
	if errors.Is(w.err, syscall.EPIPE) {
		w.err = ErrClosedPipe
	}
}
