package daemon

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// session is the server's side of one client.
type session struct {
	*peer
	server  *Server
	runner  *remote.Runner
	running sync.WaitGroup
	cancels sync.Map // by the ID of the run
	abandon func()
}

func newSession(server *Server, p *peer, hello *message) *session {
	abandoned := make(chan struct{})
	s := &session{peer: p, server: server, abandon: sync.OnceFunc(func() { close(abandoned) })}
	options := *hello.Options
	options.Pool, options.Abandon, options.Prompt = server.pool, abandoned, s.prompt
	options.Log = slog.New(&logRelay{peer: p, level: hello.Level})
	s.runner = remote.NewRunner(options)
	return s
}

// serve lasts until the client has gone and its running jobs have finished, as they would if
// it had been talking to the hosts itself.
func (s *session) serve(ctx context.Context) {
	// A client that has stopped reading must not hold up a forced stop.
	defer context.AfterFunc(ctx, func() { _ = s.conn.SetWriteDeadline(time.Now().Add(cancelLimit)) })()
	for m, err := s.receive(); err == nil; m, err = s.receive() {
		s.handle(ctx, m)
	}
	s.abandon()
	close(s.gone)
	_ = s.conn.Close()
	s.running.Wait()
	if err := s.runner.Close(); err != nil {
		s.server.options.Log.Warn(err.Error())
	}
}

// handle ignores failures to send: they mean that the client has gone, which serve finds out.
func (s *session) handle(ctx context.Context, m *message) {
	switch m.Kind {
	case kindQuery:
		_ = s.send(&message{Kind: kindStatus, ID: m.ID, Status: s.server.status()})
	case kindRun:
		// A daemon that wakes from a stall must not start the jobs of a client that has given up on it.
		if s.send(&message{Kind: kindTaken}) != nil {
			_ = s.conn.Close()
			return
		}
		if m.Job == nil || !s.server.beginJob() {
			_ = s.send(&message{Kind: kindDeclined, ID: m.ID})
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		if m.Watched {
			ctx = (&remote.Watch{}).In(ctx)
		}
		s.cancels.Store(m.ID, cancel)
		s.running.Go(func() {
			defer s.server.endJob()
			defer s.cancels.Delete(m.ID)
			defer cancel()
			_ = s.send(answerWith(m.ID, s.runner.Run(ctx, m.Host, m.Job)))
		})
	case kindCancel:
		found, _ := s.cancels.Load(m.ID)
		if cancel, ok := found.(context.CancelFunc); ok {
			cancel()
		}
	case kindAbandon:
		s.abandon()
	case kindReset:
		s.runner.Reset(m.Host)
		_ = s.send(&message{Kind: kindDone, ID: m.ID})
	default:
		s.deliver(m)
	}
}

func answerWith(id uint64, outcome record.Outcome) *message {
	result, err := value.AppendJSON(nil, outcome.Result)
	if err != nil {
		return answerWith(id, record.Failure("the job ran, but its result cannot be passed on: "+err.Error()))
	}
	return &message{Kind: kindDone, ID: id, Ending: outcome.Status, Duration: outcome.Duration, Final: outcome.Final, Data: result}
}

func (s *session) prompt(question string, secret bool) (string, error) {
	switch answer := s.ask(&message{Kind: kindPrompt, Text: question, Secret: secret}); {
	case answer == nil:
		return "", errors.New("the client has gone")
	case answer.Text != "":
		return "", errors.New(answer.Text)
	default:
		return string(answer.Data), nil
	}
}

// logRelay hands a runner's messages to the client that they concern.
type logRelay struct {
	peer  *peer
	level slog.Level
	attrs []slog.Attr
}

func (h *logRelay) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.level
}

func (h *logRelay) Handle(_ context.Context, r slog.Record) error {
	m := &message{Kind: kindLog, Level: r.Level, Text: r.Message}
	for _, attr := range slices.Concat(slices.Collect(r.Attrs), h.attrs) {
		m.Attrs = append(m.Attrs, [2]string{attr.Key, attr.Value.String()})
	}
	return h.peer.send(m)
}

func (h *logRelay) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &logRelay{h.peer, h.level, slices.Concat(h.attrs, attrs)}
}

func (h *logRelay) WithGroup(string) slog.Handler {
	return h
}
