package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"syscall"
	"time"
)

// ErrClosedPipe means that nobody reads stdout any more. Returned from Run, it ends a program quietly.
var ErrClosedPipe = errors.New("stdout is closed")

var errAbandoned = errors.New("the output is incomplete, because nothing was reading it")

const (
	flushSize  = 64 << 10
	flushDelay = 2 * time.Millisecond
)

// flushingWriter joins a burst of small writes into one, yet never keeps a line from its reader for long.
type flushingWriter struct {
	file      io.Writer
	abandoned context.Context
	abandon   func()

	mutex     sync.Mutex
	pending   []byte
	scheduled bool
	err       error // the first failure, which every later call repeats
}

func newFlushingWriter(file io.Writer) *flushingWriter {
	w := &flushingWriter{file: file}
	w.abandoned, w.abandon = context.WithCancel(context.Background())
	return w
}

func (w *flushingWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.abandoned.Err() != nil {
		w.err = cmp.Or(w.err, errAbandoned)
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
	return w.err
}

// send writes from another goroutine, since nothing can interrupt a write to a full pipe.
func (w *flushingWriter) send() {
	if w.err != nil || len(w.pending) == 0 {
		return
	}
	written := make(chan error, 1)
	go func() {
		_, err := w.file.Write(w.pending)
		written <- err
	}()
	select {
	case w.err = <-written:
		w.pending = w.pending[:0]
	case <-w.abandoned.Done():
		w.err = errAbandoned
	}
	if errors.Is(w.err, syscall.EPIPE) {
		w.err = ErrClosedPipe
	}
}
