// Package agent runs payloads in a Python interpreter that stays on the host and forks once per
// task, or once for a run of tidy ones. It is the controller's end of the protocol with
// [hostpython.Agent].
//
// On a warm agent a task costs one round trip, and any number of tasks may run at once.
// Whatever an agent sends is untrusted: it can fail its own tasks, and nothing else.
package agent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

const (
	oldestPython = "3.6"
	pythonHint   = "set ansible_python_interpreter, or install Python with the raw module"
	// maxSources bounds the payloads that one agent is sent, and so its memory.
	maxSources = 64 << 20
)

// Errors from Run that mean that the job has not started.
var (
	ErrSpent = errors.New("the host's interpreter must be replaced")
	// ErrStaleConnection answers a Request with a ConnectionAge.
	ErrStaleConnection = errors.New("the host's accounts or login settings have changed since connecting")
	ErrBusy            = errors.New("the host cannot start another process")
)

// ErrDied means that the interpreter ended while it had the job, on a link that still works.
var ErrDied = errors.New("the host's interpreter ended")

// Agent is a running interpreter. It is safe for concurrent use.
type Agent struct {
	process *link.Process
	version string

	writing sync.Mutex
	sent    map[digest]bool

	mu      sync.Mutex
	tasks   map[uint32]*task
	counter uint32
	sources int
	spent   bool
}

// Start takes over a process that runs launch.Script. It sends first while Python is starting.
func Start(ctx context.Context, process *link.Process, launch Launch, first *Bundle) (*Agent, error) {
	a := &Agent{process: process, sent: map[digest]bool{}, tasks: map[uint32]*task{}}
	opening := first.appendMissing([]byte(launch.values+launch.program()), a.sent)
	a.writing.Lock()
	go func() {
		defer a.writing.Unlock()
		_, _ = process.Stdin.Write(opening) // a failure shows as the end of the output
	}()
	stdout, stderrTail := bufio.NewReader(process.Stdout), keepTail(process.Stderr)
	var err error
	select {
	case err = <-await.Go(func() error { return a.awaitStart(launch, stdout, stderrTail) }):
	case <-ctx.Done():
		err = fmt.Errorf("the host's Python did not start: %w", context.Cause(ctx))
	}
	if err == nil {
		err = a.require(oldestPython)
	}
	if err != nil {
		process.Close()
		return nil, err
	}
	go a.listen(stdout, stderrTail)
	return a, nil
}

// awaitStart waits for the greeting, or says why none came.
func (a *Agent) awaitStart(launch Launch, stdout *bufio.Reader, stderrTail func() string) error {
	noise, err := a.awaitGreeting(stdout)
	if err == nil || errors.Is(err, reply.ErrNoise) {
		return err
	}
	status, err := a.process.Wait()
	if err != nil {
		return err
	}
	return startFailure(launch, status, noise+stderrTail())
}

func (a *Agent) require(version string) error {
	var have, need [2]int
	_, _ = fmt.Sscanf(a.version, "%d.%d", &have[0], &have[1]) // what is unreadable counts as 0
	_, _ = fmt.Sscanf(version, "%d.%d", &need[0], &need[1])
	if have[0] > need[0] || have[0] == need[0] && have[1] >= need[1] {
		return nil
	}
	err := fmt.Errorf("the host's Python %d.%d is too old: this module needs %s or later", have[0], have[1], version)
	return diag.WithHint(err, pythonHint)
}

// Close lets the interpreter go. It finishes the tasks that it has, cleans up and exits.
func (a *Agent) Close() {
	a.process.Close()
}

// Quit makes the interpreter take no more jobs. If it has none, Quit also waits until it has exited.
func (a *Agent) Quit() {
	a.mu.Lock()
	a.spent = true
	isIdle := len(a.tasks) == 0
	a.mu.Unlock()
	if !isIdle {
		return
	}
	defer a.Close()
	_, _ = await.Within(reply.KillGrace, await.Go(func() error {
		_ = a.send(kindQuit, 0, nil) // a terminal's input cannot be closed; a failure means that it has gone
		_, err := a.process.Wait()
		return err
	}))
}

// listen reads the process's output, and fails the tasks that are left when it stops.
func (a *Agent) listen(stdout io.Reader, stderrTail func() string) {
	err := a.dispatch(stdout)
	if errors.Is(err, errProtocol) {
		err = fmt.Errorf("%w: %w", ErrDied, err)
	} else if status, lost := a.process.Wait(); lost != nil {
		err = lost
	} else {
		err = fmt.Errorf("%w with status %d%s", ErrDied, status, reply.Aside(stderrTail()))
	}
	a.process.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spent = true
	for _, t := range a.tasks {
		t.finish(err)
	}
}

func (a *Agent) awaitGreeting(stdout *bufio.Reader) (noise string, err error) {
	var output []byte
	for len(output) <= reply.MaxNoise {
		piece, err := stdout.ReadSlice('\n')
		output = append(output, piece...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return string(output), err
		}
		tail := string(output[max(0, len(output)-len(greeting+"3.999\n")):])
		if _, version, found := strings.Cut(tail, greeting); found {
			a.version = version
			return "", nil
		}
	}
	return "", reply.ErrNoise
}

func startFailure(launch Launch, status int, said string) (err error) {
	const notFound = 127
	switch {
	case status == notFound && launch.python == "":
		err = errors.New("no Python 3 was found on the host")
	case status == notFound:
		return phrase.Errorf(phrase.NoInterpreter, launch.python)
	default:
		err = fmt.Errorf("the host's Python did not start (status %d)%s", status, reply.Aside(said))
	}
	return diag.WithHint(err, pythonHint)
}

// keepTail drains a stream. The function that it returns gives the last of it, once the process has ended.
func keepTail(stream io.Reader) func() string {
	ended := make(chan string, 1)
	go func() {
		var tail reply.Tail
		_, _ = io.CopyBuffer(&tail, stream, make([]byte, 2048)) // a small buffer, since each host has one
		ended <- string(tail)
	}()
	return func() string {
		end, _ := await.Within(time.Second, ended) // something else may hold the stream open
		return end
	}
}

func (a *Agent) dispatch(stdout io.Reader) error {
	for {
		f, err := readFrame(stdout)
		if err != nil {
			return err
		}
		a.mu.Lock()
		t := a.tasks[f.number]
		a.mu.Unlock()
		if t == nil {
			continue // one that was given up on
		}
		if err := t.receive(f); err != nil {
			return err
		}
	}
}

// send writes one frame. It blocks while the host is not reading, so only helper goroutines call it.
func (a *Agent) send(kind byte, number uint32, body []byte) error {
	a.writing.Lock()
	defer a.writing.Unlock()
	_, err := a.process.Stdin.Write(appendFrame(nil, kind, number, body))
	return err
}

// sendJob writes a job, behind whatever the agent lacks of its bundle.
func (a *Agent) sendJob(number uint32, request *Request) {
	a.writing.Lock()
	defer a.writing.Unlock()
	frames := request.bundle.appendMissing(nil, a.sent)
	a.mu.Lock()
	a.sources += len(frames)
	a.spent = a.spent || a.sources > maxSources
	a.mu.Unlock()
	_, _ = a.process.Stdin.Write(request.appendFrame(frames, number)) // listen reports a failure
}
