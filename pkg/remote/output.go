package remote

import (
	"bytes"
	"context"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// maxLine is the length at which a line that has no end is broken.
const maxLine = 64 << 10

// Watch asks an Executor to follow what the command of a command, shell, raw or script job prints, so that
// the result of a job that times out has it. It travels in the job's context.
type Watch struct {
	// Show, if not nil, gets each piece of "stdout" or "stderr" as it arrives. The command waits for it, and may
	// print without limit; the result holds the end. Calls do not overlap, and none is made under no_log.
	Show func(stream string, data []byte)
}

type watchKey struct{}

// In returns a context that carries w.
func (w *Watch) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, watchKey{}, w)
}

// WatchIn returns the Watch of a job's context, or nil.
func WatchIn(ctx context.Context) *Watch {
	w, _ := ctx.Value(watchKey{}).(*Watch)
	return w
}

// transcriptFor returns the transcript that a job's Watch calls for, or nil.
func transcriptFor(ctx context.Context, job *record.Job) *reply.Transcript {
	w := WatchIn(ctx)
	if w == nil || job.NoLog || w.Show == nil && job.Timeout <= 0 {
		return nil
	}
	return reply.NewTranscript(w.Show)
}

// WithOutput returns an Executor that watches each job. If show is not nil, it gets the whole lines that a job
// prints, before the job's Run returns. Once it fails, the jobs that print are ended, as by a broken pipe.
func WithOutput(executor Executor, show func(host, stream string, lines []string) error) Executor {
	e := &watching{Executor: executor, show: show}
	e.broken, e.breakOff = context.WithCancel(context.Background())
	return e
}

type watching struct {
	Executor
	show     func(host, stream string, lines []string) error
	broken   context.Context
	breakOff func()
}

func (e *watching) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	if e.show == nil {
		return e.Executor.Run((&Watch{}).In(ctx), host, job)
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	var forget func() bool
	unfinished := map[string][]byte{} // each stream's last line
	show := func(stream string, lines []string) {
		if len(lines) > 0 && e.show(host, stream, lines) != nil {
			e.breakOff()
		}
	}
	watch := &Watch{Show: func(stream string, data []byte) {
		if forget == nil {
			forget = context.AfterFunc(e.broken, end)
		}
		var lines []string
		lines, unfinished[stream] = cutLines(append(unfinished[stream], data...))
		show(stream, lines)
	}}
	outcome := e.Executor.Run(watch.In(ctx), host, job)
	for _, stream := range []string{reply.Stdout, reply.Stderr} {
		if len(unfinished[stream]) > 0 {
			show(stream, []string{string(unfinished[stream])})
		}
	}
	if forget != nil {
		forget()
	}
	return outcome
}

// cutLines returns the whole lines of data, without their ends, and the rest.
func cutLines(data []byte) (lines []string, rest []byte) {
	for {
		end := bytes.IndexByte(data[:min(len(data), maxLine+1)], '\n')
		switch {
		case end >= 0:
			lines, data = append(lines, strings.TrimSuffix(string(data[:end]), "\r")), data[end+1:]
		case len(data) > maxLine:
			for end = maxLine; end > maxLine-utf8.UTFMax && !utf8.RuneStart(data[end]); {
				end--
			}
			lines, data = append(lines, string(data[:end])), data[end:]
		default:
			return lines, data
		}
	}
}
