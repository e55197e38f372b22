package shelljob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

const (
	killInterval = 200 * time.Millisecond
	// Output can trail the exit status, but a daemon that inherited it never closes it. So after
	// the exit, reading ends at a silence on a link that works, or when it has gone on for too long.
	trailingSilence = 500 * time.Millisecond
	maxTrailing     = 10 * time.Second
)

// errCut means that the link died after the exit status had come.
var errCut = fmt.Errorf("%w before all of the job's output had arrived", link.ErrLost)

// collector gathers the two streams of a process.
type collector struct {
	abort context.CancelCauseFunc

	mu     sync.Mutex
	output reply.Output
	err    error
	pieces int // that have been read
}

// collect waits for a process and returns its output. If ctx ends first or the output is too much,
// it calls kill, whose channel is closed when there is no more need. With errCut it returns what has arrived.
func collect(ctx context.Context, process *link.Process, taps taps, kill func(ended <-chan struct{})) (reply.Output, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c := &collector{abort: abort}
	closed := make(chan struct{}, 2)
	go c.read(process.Stdout, taps.stdout, &c.output.Stdout, closed)
	go c.read(process.Stderr, taps.stderr, &c.output.Stderr, closed)

	var status int
	exited := await.Go(func() (err error) {
		status, err = process.Wait()
		return err
	})
	select {
	case err := <-exited:
		reply.TranscriptIn(ctx).Hurry()
		if err != nil {
			return reply.Output{}, err
		}
	case <-ctx.Done():
		reply.TranscriptIn(ctx).Hurry()
		return reply.Output{}, end(context.Cause(ctx), kill, exited)
	}
	isWhole := c.awaitRest(process, closed)
	c.mu.Lock()
	defer c.mu.Unlock()
	return reply.Output{
		Stdout: taps.stdout.complete(c.output.Stdout), Stderr: taps.stderr.complete(c.output.Stderr),
		Status: status, MayBeCut: !isWhole || c.err != nil,
	}, c.err
}

func end(cause error, kill func(ended <-chan struct{}), exited <-chan error) error {
	ended := make(chan struct{})
	defer close(ended)
	go kill(ended)
	if err, hasExited := await.Within(reply.KillGrace, exited); hasExited && err == nil {
		return cause
	}
	return reply.Unconfirmed(cause)
}

func (c *collector) read(stream io.Reader, tap *tap, into *[]byte, closed chan<- struct{}) {
	buffer := make([]byte, 8<<10)
	for {
		n, readErr := stream.Read(buffer)
		keep := tap.pass(buffer[:n])
		c.mu.Lock()
		c.pieces++
		if c.err == nil {
			if c.err = c.output.Append(into, keep); c.err != nil {
				c.abort(c.err)
			}
		}
		if c.err == nil && readErr != nil && !errors.Is(readErr, io.EOF) {
			c.err = errCut
		}
		c.mu.Unlock()
		if readErr != nil {
			closed <- struct{}{}
			return
		}
	}
}

// awaitRest waits for the output that follows the exit. It reports false if that was still going on at maxTrailing.
func (c *collector) awaitRest(process *link.Process, closed <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(context.Background(), maxTrailing)
	defer cancel()
	silent := make(chan struct{})
	go func() {
		for before := -1; ctx.Err() == nil && before != c.progress(); {
			before = c.progress()
			time.Sleep(trailingSilence)
			if ctx.Err() == nil {
				process.Ping()
				time.Sleep(trailingSilence)
			}
		}
		close(silent)
	}()
	for range 2 {
		select {
		case <-closed:
		case <-silent:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (c *collector) progress() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pieces
}
