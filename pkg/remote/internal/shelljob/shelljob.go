// Package shelljob runs the jobs that need no Python on the host.
//
// A bare command goes to the login shell as it is, so it works on a switch too. A job that needs
// more (files, an environment, become, a deadline, secrecy) goes to sh as a script on stdin.
package shelljob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// IsBare reports whether the job is for RunBare. On a relayed link none is, since only a script can be ended there.
func IsBare(job *record.Job, traits link.Traits) bool {
	return !traits.Relayed && !needsSh(job) && len(job.Environment) == 0 && job.Timeout == 0
}

func needsSh(job *record.Job) bool {
	return len(job.Files) > 0 || access.IsEnabled(job.Become) || job.NoLog
}

// RunBare hands the job's command to the login shell. When ctx ends it asks the link to kill the
// command, and calls alsoKill, since not every server complies.
func RunBare(ctx context.Context, l link.Link, job *record.Job, alsoKill func()) (reply.Output, error) {
	process, err := l.Start(ctx, link.Command{Line: job.Shell.Command, Dir: job.Dir})
	if err != nil {
		return reply.Output{}, err
	}
	defer process.Close()
	_ = process.Stdin.Close() // it fails if the command has ended already
	out, err := collect(ctx, process, newTaps(ctx, job.Shell, false), func(ended <-chan struct{}) {
		process.Kill()
		if _, isOver := await.Within(killInterval, ended); !isOver {
			alsoKill()
		}
	})
	return out, allowCutOutput(job.Shell, err)
}

// allowCutOutput lets a plain command keep its status, with a warning, when its output was cut. A job whose result is
// read from its output has none.
func allowCutOutput(shell *record.Shell, err error) error {
	if errors.Is(err, errCut) && !shell.JSON && len(shell.Answers) == 0 {
		return nil
	}
	return err
}

// Script is a job that is ready to send to sh.
type Script struct {
	text  []byte
	shell *record.Shell
}

// NewScript reads the job's files and writes its script. Its RemoteTmp must be set.
func NewScript(job *record.Job, traits link.Traits) (*Script, error) {
	text, err := script(job, !needsSh(job) && traits.LoginShell)
	return &Script{text, job.Shell}, err
}

// Reader returns the line for sh that reads the script from stdin, and runs it.
func (s *Script) Reader() string {
	return fmt.Sprintf(": %s; eval \"`head -n %d`\"", scriptMark, bytes.Count(s.text, []byte("\n")))
}

// Run sends the script to a process that runs Reader. When ctx ends, so does the job's process group.
func (s *Script) Run(ctx context.Context, process *link.Process) (reply.Output, error) {
	defer process.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = process.Stdin.Write(s.text) // a failure shows in how the process ends
	}()
	out, err := collect(ctx, process, newTaps(ctx, s.shell, true), func(ended <-chan struct{}) {
		<-sent
		for { // head may swallow a line that follows the script closely
			_, _ = io.WriteString(process.Stdin, "\n")
			if _, isOver := await.Within(killInterval, ended); isOver {
				return
			}
		}
	})
	if err := allowCutOutput(s.shell, err); err != nil {
		return out, err
	}
	return afterMarks(out)
}

// RunOnce runs a job where a command gets all of its input at the start, and gives its output at the end.
func RunOnce(ctx context.Context, exec func(line string, stdin []byte) (reply.Output, error), job *record.Job) (reply.Output, error) {
	line, stdin, isMarked := job.Shell.Command, []byte(nil), !IsBare(job, link.Traits{})
	if isMarked {
		s, err := NewScript(job, link.Traits{})
		if err != nil {
			return reply.Output{}, err
		}
		line, stdin = s.Reader(), s.text
	}
	out, err := exec(line, stdin)
	if err != nil {
		return out, err
	}
	onTerminal := strings.TrimSpace(stdoutMark) + "\r\n"
	out.Stdout = bytes.Replace(out.Stdout, []byte(onTerminal), []byte(stdoutMark), 1)
	taps := newTaps(ctx, job.Shell, isMarked)
	out.Stdout, out.Stderr = taps.stdout.complete(taps.stdout.pass(out.Stdout)), taps.stderr.complete(taps.stderr.pass(out.Stderr))
	if !isMarked {
		return out, nil
	}
	return afterMarks(out)
}

// afterMarks drops what came before the job's command ran.
func afterMarks(out reply.Output) (reply.Output, error) {
	noise, stdout, started := bytes.Cut(out.Stdout, []byte(stdoutMark))
	if !started && out.MayBeCut {
		return out, errCut
	}
	if !started {
		return out, fmt.Errorf("the job did not start (status %d)%s", out.Status, reply.Aside(string(noise)+string(out.Stderr)))
	}
	_, out.Stderr, _ = bytes.Cut(out.Stderr, []byte(stderrMark))
	out.Stdout = stdout
	return out, nil
}
