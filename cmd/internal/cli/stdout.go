package cli

import (
	"context"
	"errors"
	"io"
	"os"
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
	flushSize  = 64 << 10
	flushDelay = 2 * time.Millisecond
)

// flushingWriter joins a burst of small writes into one, yet never keeps a line from its reader for long.
type flushingWriter struct {
	file      io.Writer
	isRegular bool
	// cancelled is closed when the program must end. A write then waits for its reader only briefly.
	cancelled <-chan struct{}
	// ended drops all further output, which would only tell of cancelled work.
	ended atomic.Bool

	mutex     sync.Mutex
	pending   []byte
	scheduled bool
	err       error // the first failure, which every later call repeats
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
	return w.err
}

func (w *flushingWriter) send() {
	if w.err != nil || len(w.pending) == 0 {
		return
	}
	w.err, w.pending = w.writeUnlessStalled(w.pending), w.pending[:0]
	if errors.Is(w.err, syscall.EPIPE) {
		w.err = ErrClosedPipe
	}
}

// writeUnlessStalled writes from another goroutine, since nothing can interrupt a write to a full pipe.
func (w *flushingWriter) writeUnlessStalled(data []byte) error {
	write := func() error {
		_, err := w.file.Write(data)
		return err
	}
	if w.isRegular { // it waits for no reader, and the hand-over would cost as much as the write
		return write()
	}
	written := await.Go(write)
	select {
	case err := <-written:
		return err
	case <-w.cancelled:
		if err, arrived := await.Within(grace, written); arrived {
			return err
		}
		return errStalled
	}
}

func isRegularFile(stream io.Writer) bool {
	file, _ := stream.(*os.File)
	info, err := file.Stat() // which fails for nil
	return err == nil && info.Mode().IsRegular()
}
