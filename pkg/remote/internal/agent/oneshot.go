package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// maxOnceFiles bounds the files of a job for RunOnce, which all travel in memory.
const maxOnceFiles = 64 << 20

// Exec runs a line for sh to its end, with all of its input given at the start.
type Exec func(script string, stdin []byte) (reply.Output, error)

// RunOnce runs a job where there is no stream to the host, in an interpreter that exits after it.
//
// A job that downloads a file waits to hear whether that changed anything, so it is told beforehand. If that guess
// proves wrong, the job, which has only read the host, is run again.
func RunOnce(ctx context.Context, exec Exec, launch Launch, job *record.Job, bundle *Bundle) (reply.Output, error) {
	var size int64
	for _, file := range job.Files {
		if size += file.Size; size > maxOnceFiles {
			return reply.Output{}, fmt.Errorf("the files of a job over a connection plugin are over the limit of %d MiB", maxOnceFiles>>20)
		}
	}
	request, err := newRequest(job, bundle, reply.TranscriptIn(ctx), true)
	if err != nil {
		return reply.Output{}, err
	}
	launch.inText = true
	var guess bool
	for _, download := range job.Downloads {
		guess = !system.Exists(download.Path) || download.Tail != ""
	}
	t, err := runOnce(ctx, exec, launch, request, guess)
	if err == nil && t.changed != nil && *t.changed != guess {
		t, err = runOnce(ctx, exec, launch, request, !guess)
	}
	if err != nil {
		return reply.Output{}, err
	}
	return t.output, t.err
}

func runOnce(ctx context.Context, exec Exec, launch Launch, request *Request, changes bool) (*task, error) {
	const number = 1
	input := request.bundle.appendMissing([]byte(launch.values+launch.program()), map[digest]bool{})
	input = request.appendFrame(input, number)
	if len(request.job.Downloads) > 0 {
		input = appendFrame(input, kindVerdict, number, verdict(changes))
	}
	out, err := exec(launch.Script(), input)
	if err != nil {
		return nil, err
	}
	t := newTask(ctx, nil, request.job, func(error) {})
	a := &Agent{tasks: map[uint32]*task{number: t}}
	stdout := bufio.NewReader(bytes.NewReader(out.Stdout))
	if noise, err := a.awaitGreeting(stdout); err != nil {
		return nil, startFailure(launch, out.Status, noise+string(out.Stderr))
	}
	text, _ := io.ReadAll(stdout) // it is in memory
	err = a.dispatch(hex.NewDecoder(bytes.NewReader(bytes.Join(bytes.Fields(text), nil))))
	if !errors.Is(err, errProtocol) {
		err = fmt.Errorf("status %d%s", out.Status, reply.Aside(string(out.Stderr)))
	}
	t.finish(fmt.Errorf("%w: %w", ErrDied, err)) // unless its exit has come
	if t.err != nil || t.output.Status != 0 {
		if err := cmp.Or(a.require(oldestPython), a.require(request.job.Payload.MinPython)); err != nil {
			return nil, err
		}
	}
	return t, nil
}
