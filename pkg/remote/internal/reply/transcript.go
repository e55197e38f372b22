package reply

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// The names of a command's streams.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

const (
	// maxShownKept bounds what is kept of each stream that is also shown.
	maxShownKept = 256 << 10
	// maxQueued bounds the pieces that wait to be shown after Hurry. It has room for what a link holds in transit.
	maxQueued = 1024
)

// Transcript follows what a command prints while it runs, and keeps the end of it.
// Its methods are safe for concurrent use, and a nil one does nothing.
type Transcript struct {
	queue chan piece // nil if nothing is shown
	done  chan struct{}
	hurry chan struct{}
	once  sync.Once

	mu       sync.Mutex
	kept     map[string][]byte
	sizes    map[string]int
	isClosed bool
	hasGaps  bool
}

type piece struct {
	stream string
	data   []byte
	shown  chan struct{}
}

// NewTranscript returns a transcript, which the caller must Finish. If show is not nil, it gets each piece in turn.
func NewTranscript(show func(stream string, data []byte)) *Transcript {
	t := &Transcript{hurry: make(chan struct{}), kept: map[string][]byte{}, sizes: map[string]int{}}
	if show == nil {
		return t
	}
	t.queue, t.done = make(chan piece, maxQueued), make(chan struct{})
	go func() {
		defer close(t.done)
		for p := range t.queue {
			show(p.stream, p.data)
			close(p.shown)
		}
	}()
	return t
}

type transcriptKey struct{}

// In returns a context that carries t to whatever runs the job.
func (t *Transcript) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, transcriptKey{}, t)
}

// TranscriptIn returns the transcript of a job's context, or nil.
func TranscriptIn(ctx context.Context) *Transcript {
	t, _ := ctx.Value(transcriptKey{}).(*Transcript)
	return t
}

// IsShown reports whether output is passed on as it comes. A result then holds only the end of it.
func (t *Transcript) IsShown() bool {
	return t != nil && t.queue != nil
}

// Limit is how many bytes of each stream are kept.
func (t *Transcript) Limit() int {
	if t.IsShown() {
		return maxShownKept
	}
	return MaxOutput
}

// Add takes the next piece of a stream. Until Hurry it waits for the piece to be shown, so that a slow
// reader slows the command and fills no memory.
func (t *Transcript) Add(stream string, data []byte) {
	if t == nil || len(data) == 0 {
		return
	}
	if shown := t.take(stream, data); shown != nil {
		select {
		case <-shown:
		case <-t.hurry:
		}
	}
}

func (t *Transcript) take(stream string, data []byte) (shown chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return nil
	}
	t.kept[stream] = append(t.kept[stream], data...)
	t.kept[stream] = t.kept[stream][max(0, len(t.kept[stream])-t.Limit()):]
	t.sizes[stream] += len(data)
	if !t.IsShown() {
		return nil
	}
	next := piece{stream, bytes.Clone(data), make(chan struct{})}
	select {
	case t.queue <- next:
		return next.shown
	default:
		t.hasGaps = true
		return nil
	}
}

// Hurry ends all waiting in Add, since the command has ended or is being ended.
func (t *Transcript) Hurry() {
	if t != nil {
		t.once.Do(func() { close(t.hurry) })
	}
}

// Kept returns a stream, or if that was past the limit, its last whole lines.
func (t *Transcript) Kept(stream string) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.kept[stream]
	if t.sizes[stream] > len(kept) {
		kept = kept[bytes.IndexByte(kept[:len(kept)-1], '\n')+1:]
	}
	return kept
}

// Finish waits until all that was added has been shown. It then adds to a job's result what the transcript knows: the
// output of a job that was ended, and whether any is missing.
func (t *Transcript) Finish(result *value.Dict) {
	if t == nil {
		return
	}
	t.mu.Lock()
	t.isClosed = true
	t.mu.Unlock()
	if t.IsShown() {
		close(t.queue)
		<-t.done
	}
	wasEnded := !result.Has(Stdout) && len(t.sizes) > 0
	for _, stream := range []string{Stdout, Stderr} {
		if wasEnded {
			text := strings.TrimRight(string(t.Kept(stream)), "\r\n")
			result.Set(stream, text)
			result.Set(stream+"_lines", splitLines(text))
		}
		if t.sizes[stream] > t.Limit() {
			result.Set("truncated", true)
			addWarning(result, fmt.Sprintf("the result holds only the last %d KiB of %s", t.Limit()>>10, stream))
		}
	}
	if t.hasGaps {
		addWarning(result, "some of the last output was not streamed, because its reader was too slow")
	}
}

func addWarning(result *value.Dict, text string) {
	earlier, _ := value.Items(value.Field[any](result, "warnings"))
	result.Set("warnings", value.NewList(append(slices.Clip(earlier), text)...))
}
