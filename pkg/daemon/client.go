package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// cancelLimit is how long the daemon has to answer for a job that was cancelled.
	cancelLimit = 30 * time.Second
	// A daemon that has been silent for probeAfter ticks of a second gets a query. At giveUpAfter it has stalled.
	probeAfter, giveUpAfter = 2, 15
)

// client is an Executor that prefers the daemon to its own Runner.
type client struct {
	*peer
	own *remote.Runner
	log *slog.Logger

	prompt    func(question string, secret bool) (string, error)
	abandon   <-chan struct{}
	terminal  sync.Mutex
	sameUmask bool
	saidBye   atomic.Bool
	closing   atomic.Bool
	// silence counts the ticks for which listen has been waiting. It is negative while listen is busy.
	silence atomic.Int64
}

// Dial returns an Executor that runs jobs through the daemon at a socket, or ErrNotRunning.
//
// It runs local jobs itself, and all jobs once the daemon stops, dies or stalls. A job that the daemon
// had then is not run again: its result says that the outcome is unknown.
func Dial(socket string, options remote.Options) (remote.Executor, error) {
	return dial(socket, options, time.Second)
}

func dial(socket string, options remote.Options, tick time.Duration) (remote.Executor, error) {
	c := &client{log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), prompt: options.Prompt, abandon: options.Abandon}
	hello, err := c.hello(options)
	if err != nil {
		return nil, err
	}
	var answer *message
	if c.peer, answer, err = greet(socket, hello); err != nil {
		return nil, err
	}
	if err := mismatch(hello.Options, answer); err != nil {
		return nil, errors.Join(fmt.Errorf("the daemon at %s %w", socket, err), c.conn.Close())
	}
	options.Prompt = c.askUser
	c.own, c.sameUmask = remote.NewRunner(options), answer.Umask == umask()
	go c.listen()
	go c.watch(tick)
	return c, nil
}

// hello returns the first message. It spells out the options that would otherwise default to the daemon's own.
func (c *client) hello(options remote.Options) (hello *message, err error) {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	if options.CacheDir, err = filepath.Abs(cache.Open(options.CacheDir).Dir()); err != nil {
		return nil, err
	}
	hello = &message{Kind: kindHello, Options: &options, Level: slog.LevelDebug}
	for hello.Level < slog.LevelError && !c.log.Enabled(context.Background(), hello.Level) {
		hello.Level++
	}
	return hello, nil
}

func mismatch(options *remote.Options, answer *message) error {
	answer.Build.Version = answer.Status.Version // which is all that an older daemon sends
	if err := ownBuild().check(answer.Build); err != nil {
		return err
	}
	if !utf8.ValidString(strings.Join(options.Env, " ") + options.Dir + options.CacheDir) {
		return errors.New("cannot be given a directory or an environment that is not UTF-8")
	}
	return nil
}

func (c *client) listen() {
	defer close(c.gone)
	for m, err := c.receive(); err == nil; m, err = c.receive() {
		c.silence.Store(math.MinInt64) // a log that nobody reads can hold us up here
		switch m.Kind {
		case kindBye:
			c.saidBye.Store(true)
		case kindPrompt:
			go c.relayPrompt(m)
		case kindLog:
			c.relayLog(m)
		default:
			c.deliver(m)
		}
		c.silence.Store(0)
	}
	_ = c.conn.Close()
	if !c.saidBye.Load() && !c.closing.Load() {
		c.log.Warn("lost the daemon; going on without it")
	}
}

// watch hangs up on a daemon that has stalled, which ends all waits for it. It counts ticks rather than time, so that
// it does not blame the daemon when this process was the one suspended.
func (c *client) watch(tick time.Duration) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	abandon := c.abandon
	for {
		select {
		case <-c.gone:
			return
		case <-abandon:
			abandon = nil
			go c.passOnAbandon()
		case <-ticker.C:
			switch c.silence.Add(1) {
			case probeAfter:
				go c.answers()
			case giveUpAfter:
				c.log.Warn(fmt.Sprintf("the daemon has not answered for %v", giveUpAfter*tick), "hint", "kill it, and start another")
				_ = c.conn.Close()
			}
		}
	}
}

// answers waits until the daemon has shown that it works, or is lost.
func (c *client) answers() bool {
	return c.ask(&message{Kind: kindQuery}) != nil
}

// passOnAbandon tells the daemon if the caller has abandoned its waiting jobs.
func (c *client) passOnAbandon() {
	if await.IsClosed(c.abandon) {
		_ = c.send(&message{Kind: kindAbandon}) // listen notices if the daemon has gone
	}
}

func (c *client) askUser(question string, secret bool) (string, error) {
	if c.prompt == nil {
		return "", errors.New("there is no terminal to ask on")
	}
	c.terminal.Lock()
	defer c.terminal.Unlock()
	return c.prompt(question, secret)
}

func (c *client) relayPrompt(m *message) {
	text, err := c.askUser(m.Text, m.Secret)
	answer := &message{Kind: kindDone, ID: m.ID, Data: []byte(text)}
	if err != nil {
		answer.Text = err.Error()
	}
	c.passOnAbandon()  // which may be why there is no answer
	_ = c.send(answer) // listen notices if the daemon has gone
}

func (c *client) relayLog(m *message) {
	attrs := each.Map(m.Attrs, func(pair [2]string) slog.Attr { return slog.String(pair[0], pair[1]) })
	c.log.LogAttrs(context.Background(), m.Level, m.Text, attrs...)
}

func (c *client) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	c.passOnAbandon()
	// A job on this machine or in a container belongs in the caller's process tree, and a download under its umask.
	// Only the caller runs plugins.
	isOwn := !access.LogsIn(access.Resolve(job, access.Runner{}).Connection) || job.Become.Plugin != ""
	if watch := remote.WatchIn(ctx); watch != nil && watch.Show != nil {
		isOwn = true // a slow reader would hold up all that the daemon sends
	}
	if ctx.Err() == nil && !isOwn && (len(job.Downloads) == 0 || c.sameUmask) {
		if outcome, taken := c.offer(ctx, host, job); taken {
			return outcome
		}
	}
	return c.own.Run(ctx, host, job)
}

// offer sends a job to the daemon. Unless it was taken, it surely has not started.
func (c *client) offer(ctx context.Context, host string, job *record.Job) (outcome record.Outcome, taken bool) {
	began, request := time.Now(), &message{Kind: kindRun, Host: host, Job: job, Watched: remote.WatchIn(ctx) != nil}
	expected := c.expect(request)
	defer c.calls.Delete(request.ID)
	// Asking first keeps the job from a daemon that has already stalled.
	if !c.answers() {
		return outcome, false
	}
	// The encoder writes this escape only in place of bytes that are not UTF-8.
	line, err := json.Marshal(request)
	if err != nil || bytes.Contains(line, []byte(`\ufffd`)) {
		return outcome, false
	}
	sent, answered := make(chan struct{}), make(chan struct{})
	defer close(answered)
	defer context.AfterFunc(ctx, func() { c.cancel(request.ID, sent, answered) })()
	err = c.write(line)
	close(sent)
	if err != nil {
		return outcome, false
	}
	answer := c.wait(expected)
	if answer == nil && c.saidBye.Load() || answer != nil && answer.Kind == kindDeclined {
		return outcome, false
	}
	result := &value.Dict{}
	if answer == nil || result.UnmarshalJSON(answer.Data) != nil {
		outcome = record.Failure("the daemon was lost; the outcome is unknown: the job may have run, in whole or in part")
		outcome.Result.Set("outcome_unknown", true)
		outcome.Duration = time.Since(began)
		return outcome, true
	}
	return record.Outcome{Status: answer.Ending, Result: result, Duration: answer.Duration, Final: answer.Final}, true
}

// cancel ends a job, and hangs up on a daemon that then stays silent.
func (c *client) cancel(id uint64, sent, answered <-chan struct{}) {
	defer time.AfterFunc(cancelLimit, func() { _ = c.conn.Close() }).Stop()
	<-sent
	_ = c.send(&message{Kind: kindCancel, ID: id})
	<-answered
}

func (c *client) Reset(host string) {
	c.own.Reset(host)
	c.ask(&message{Kind: kindReset, Host: host})
}

func (c *client) Close() error {
	c.closing.Store(true)
	_ = c.conn.Close() // listen may have been first
	<-c.gone
	return c.own.Close()
}
