package agent

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/jobfile"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

var errEnded = errors.New("the task is over")

// task is the controller's side of one fork.
type task struct {
	agent      *Agent
	number     uint32
	job        *record.Job
	abort      context.CancelCauseFunc
	transcript *reply.Transcript
	done       chan struct{}
	// replies holds the answer that the fork is waiting for; it waits for one at a time.
	replies chan func(context.Context)

	mu       sync.Mutex
	finished bool
	err      error
	fault    error // why the fork is being killed; it overrides the fork's own result
	output   reply.Output
	download *jobfile.Download
	changed  *bool // whether its download changed a file, once that has ended
}

func newTask(ctx context.Context, a *Agent, job *record.Job, abort context.CancelCauseFunc) *task {
	return &task{
		agent: a, job: job, abort: abort, transcript: reply.TranscriptIn(ctx),
		done: make(chan struct{}), replies: make(chan func(context.Context), 1),
	}
}

// Run runs a job and returns what it printed. When ctx ends, so does the job's process group.
// An error other than ErrSpent, ErrStaleConnection and ErrBusy, or one about the Python version, means
// that the job may have run.
func (a *Agent) Run(ctx context.Context, request *Request) (reply.Output, error) {
	if err := a.require(request.job.Payload.MinPython); err != nil {
		return reply.Output{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(errEnded)
	t := newTask(ctx, a, request.job, abort)
	if !a.register(t) {
		return reply.Output{}, ErrSpent
	}
	defer a.unregister(t)
	go t.write(ctx, request)
	select {
	case <-t.done:
	case <-ctx.Done():
		t.transcript.Hurry()
		if _, isOver := await.Within(reply.KillGrace, t.done); !isOver {
			t.finish(reply.Unconfirmed(context.Cause(ctx)))
		}
	}
	if t.err == nil && ctx.Err() != nil && t.output.Signal == syscall.SIGKILL {
		return reply.Output{}, context.Cause(ctx)
	}
	return t.output, t.err
}

// FindsStale reports whether the host says that a new connection would differ from one of this age.
func (a *Agent) FindsStale(ctx context.Context, age time.Duration) bool {
	t := newTask(ctx, a, &record.Job{}, func(error) {})
	if !a.register(t) {
		return false
	}
	defer a.unregister(t)
	go func() { _ = a.send(kindCheck, t.number, encodeAge(age)) }() // listen reports a failure
	return await.Receive(ctx, t.done) == nil && errors.Is(t.err, ErrStaleConnection)
}

func (a *Agent) register(t *task) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spent {
		return false
	}
	a.counter++
	t.number = a.counter
	a.tasks[t.number] = t
	return true
}

func (a *Agent) unregister(t *task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.tasks, t.number)
}

// write does all of a task's writing, so that neither Run nor the agent's reader waits for the host.
func (t *task) write(ctx context.Context, request *Request) {
	t.agent.sendJob(t.number, request)
	for {
		select {
		case respond := <-t.replies:
			respond(ctx)
		case <-ctx.Done():
			if !errors.Is(context.Cause(ctx), errEnded) {
				_ = t.agent.send(kindKill, t.number, nil) // Run gives up if no exit follows
			}
			return
		}
	}
}

func (t *task) finish(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finishLocked(err)
}

func (t *task) finishLocked(err error) {
	if t.finished {
		return
	}
	t.finished, t.err = true, err
	if t.download != nil {
		t.download.Discard()
	}
	close(t.done)
}

// receive handles a frame from the host. An error ends the agent.
func (t *task) receive(f frame) error {
	if f.kind == kindPrinted && len(f.body) > 0 { // without the lock, since it may wait for a reader
		stream := reply.Stderr
		if f.body[0] == 1 {
			stream = reply.Stdout
		}
		t.transcript.Add(stream, f.body[1:])
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.finished:
	case f.kind == kindExit && len(f.body) == 1:
		t.output.Status = int(f.body[0])
		t.finishLocked(t.fault)
	case f.kind == kindSignalled && len(f.body) == 1:
		t.output.Status, t.output.Signal = link.SignalStatus+int(f.body[0]), syscall.Signal(f.body[0])
		t.finishLocked(t.fault)
	case f.kind == kindStaleConnection:
		t.finishLocked(ErrStaleConnection)
	case f.kind == kindStale:
		t.finishLocked(ErrSpent)
	case f.kind == kindBusy:
		t.finishLocked(fmt.Errorf("%w%s", ErrBusy, reply.Aside(string(f.body))))
	case t.fault == nil:
		err := t.take(f)
		if errors.Is(err, errProtocol) {
			return err
		}
		if err != nil {
			t.fault = err
			t.abort(err)
		}
	}
	return nil
}

// take handles what a running fork sends.
func (t *task) take(f frame) error {
	switch {
	case f.kind == kindStdout:
		return t.output.Append(&t.output.Stdout, f.body)
	case f.kind == kindStderr:
		return t.output.Append(&t.output.Stderr, f.body)
	case f.kind == kindWant:
		return t.upload(string(f.body))
	case f.kind == kindOffer && t.download == nil && len(f.body) >= 2:
		return t.beginDownload(string(f.body[2:]), fs.FileMode(binary.BigEndian.Uint16(f.body)))
	case f.kind == kindData && t.download != nil:
		_, err := t.download.Write(f.body)
		return err
	case f.kind == kindEnd && t.download != nil:
		return t.endDownload()
	}
	return errProtocol
}

func (t *task) queueReply(respond func(context.Context)) error {
	select {
	case t.replies <- respond:
		return nil
	default:
		return errProtocol
	}
}

func (t *task) upload(name string) error {
	i := slices.IndexFunc(t.job.Files, func(file record.File) bool { return file.Name == name })
	if i < 0 {
		return errors.New("the host asked for a file that is not part of its job")
	}
	return t.queueReply(func(ctx context.Context) {
		if err := jobfile.Copy(dataWriter{ctx, t}, t.job.Files[i]); err != nil {
			t.abort(err) // the fork is ended before it can use what it got
			return
		}
		_ = t.agent.send(kindEnd, t.number, nil) // the agent's reader reports a failure
	})
}

type dataWriter struct {
	ctx  context.Context
	task *task
}

func (w dataWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if w.task.agent.send(kindData, w.task.number, data) != nil {
		<-w.ctx.Done() // the agent's reader knows better what went wrong
		return 0, w.ctx.Err()
	}
	return len(data), nil
}

func (t *task) beginDownload(offer string, mode fs.FileMode) error {
	path, err := jobfile.Destination(t.job.Downloads, offer)
	if err == nil {
		t.download, err = jobfile.NewDownload(path, mode)
	}
	return err
}

func (t *task) endDownload() error {
	changed, err := t.download.Commit()
	t.download = nil
	if err != nil {
		return err
	}
	t.changed = &changed
	return t.queueReply(func(context.Context) { _ = t.agent.send(kindVerdict, t.number, verdict(changed)) })
}

func verdict(changed bool) []byte {
	if changed {
		return []byte("changed")
	}
	return nil
}
