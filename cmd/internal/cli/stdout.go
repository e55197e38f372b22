package cli

import (
	"errors"
	"io"
	"sync"
	"syscall"
	"time"
)

// ErrClosedPipe means that nobody reads stdout any more. Returned from Run, it ends a program quietly.
var ErrClosedPipe = errors.New("stdout is closed")

const (
	flushSize  = 64 << 10
	flushDelay = 2 * time.Millisecond
)

// flushingWriter joins a burst of small writes into one, yet never keeps a line from its reader for long.
type flushingWriter struct {
	file io.Writer

	mutex     sync.Mutex
	pending   []byte
	scheduled bool
	err       error // the first failure, which every later call repeats
}

func (w *flushingWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.pending) == 0 && len(data) >= flushSize {
		w.send(data)
	} else if w.pending = append(w.pending, data...); len(w.pending) >= flushSize || w.err != nil {
		w.flushLocked()
	} else if !w.scheduled {
		w.scheduled = true
		time.AfterFunc(flushDelay, func() { _ = w.Flush() })
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(data), nil
}

func (w *flushingWriter) Flush() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.scheduled = false
	w.flushLocked()
	return w.err
}

func (w *flushingWriter) flushLocked() {
	w.send(w.pending)
	w.pending = w.pending[:0]
}

func (w *flushingWriter) send(data []byte) {
	if w.err == nil && len(data) > 0 {
		if _, w.err = w.file.Write(data); errors.Is(w.err, syscall.EPIPE) {
			w.err = ErrClosedPipe
		}
	}
}
