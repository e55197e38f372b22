package shelljob

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// tap passes what a job's command prints on one stream to its transcript, without what the
// login and the script print around that. A nil one passes nothing.
type tap struct {
	transcript *reply.Transcript
	stream     string

	mu      sync.Mutex
	mark    string   // that the command's output follows; "" once it has come
	answers []string // each is the whole output of a job that has a ready result
	held    []byte   // may be the start of the mark, or of an answer
}

type taps struct{ stdout, stderr *tap }

// newTaps returns those for the transcript of a job's context. A module's output is its result, and gets none.
func newTaps(ctx context.Context, shell *record.Shell, isMarked bool) taps {
	transcript := reply.TranscriptIn(ctx)
	if transcript == nil || shell.JSON {
		return taps{}
	}
	stdout, stderr := &tap{transcript: transcript, stream: reply.Stdout}, &tap{transcript: transcript, stream: reply.Stderr}
	if isMarked {
		stdout.mark, stderr.mark = stdoutMark, stderrMark
	}
	for line := range shell.Answers {
		stdout.answers = append(stdout.answers, "\n"+line+"\n")
	}
	return taps{stdout, stderr}
}

// pass takes the next piece of the stream, and returns the part that the caller is to keep.
// That is all of it, unless it is shown: the rest then comes from complete.
func (t *tap) pass(data []byte) (keep []byte) {
	if t == nil {
		return data
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.afterMark(data)
	t.transcript.Add(t.stream, t.unlessAnswer(own))
	if t.transcript.IsShown() {
		return data[:len(data)-len(own)]
	}
	return data
}

// afterMark returns the end of data that follows the mark.
func (t *tap) afterMark(data []byte) []byte {
	if t.mark == "" {
		return data
	}
	t.held = append(t.held, data...)
	_, rest, found := bytes.Cut(t.held, []byte(t.mark))
	if found {
		t.mark, t.held = "", nil
		return rest
	}
	t.held = t.held[max(0, len(t.held)-len(t.mark)):]
	return nil
}

func (t *tap) unlessAnswer(data []byte) []byte {
	if t.answers == nil || len(data) == 0 {
		return data
	}
	t.held = append(t.held, data...)
	if slices.ContainsFunc(t.answers, func(answer string) bool { return strings.HasPrefix(answer, string(t.held)) }) {
		return nil
	}
	data, t.held, t.answers = t.held, nil, nil
	return data
}

// complete adds to what the caller has kept the end of what was shown instead.
func (t *tap) complete(kept []byte) []byte {
	if t == nil || !t.transcript.IsShown() {
		return kept
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.answers, string(t.held)) {
		return slices.Concat(kept, t.held)
	}
	if t.mark == "" {
		t.transcript.Add(t.stream, t.held)
	}
	return slices.Concat(kept, t.transcript.Kept(t.stream))
}
