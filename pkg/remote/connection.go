package remote

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/become"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shared"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shelljob"
)

// Together these stay under the ten sessions that OpenSSH allows a connection by default.
const (
	maxIdleAgents  = 4
	maxOwnSessions = 4
)

// maxSessionWaits bounds the waits for a server to allow another session.
const maxSessionWaits = 20

// connection is a link, and the interpreters that run behind it.
type connection struct {
	become.Gateway
	traits   link.Traits
	made     time.Time
	agents   shared.Cache[agentKey, *agent.Agent]
	sessions chan struct{}               // a semaphore for jobs that have a session of their own; nil if there is no limit
	runner   atomic.Pointer[Runner]      // the last one whose job ran on it
	latest   atomic.Pointer[agent.Agent] // the last interpreter that stayed after its job
	bareJobs atomic.Int64                // running, and not being ended
}

type agentKey struct {
	launch  agent.Launch
	runtime string
	shell   string
	become  bool
	as      record.Become // without Enabled, which is a pointer
}

func newConnection(host string, l link.Link, traits link.Traits) *connection {
	c := &connection{traits: traits, made: time.Now()}
	c.Host, c.Link, c.NoTTY = host, sessionSavingLink{l, c.agents.EvictIdle}, traits.Relayed
	c.agents.MaxIdle, c.agents.Dispose = maxIdleAgents, (*agent.Agent).Close
	if traits.FewSessions {
		c.sessions = make(chan struct{}, maxOwnSessions)
	}
	return c
}

func (c *connection) close() {
	c.agents.Close()
	c.Link.Close() // its jobs have all been answered
}

// sessionSavingLink closes idle interpreters when a command can't start, as a server may allow few sessions.
type sessionSavingLink struct {
	link.Link
	evictIdle func() bool
}

func (l sessionSavingLink) Start(ctx context.Context, command link.Command) (*link.Process, error) {
	for waits := 0; ; waits++ {
		process, err := l.Link.Start(ctx, command)
		switch {
		case err == nil || errors.Is(err, link.ErrLost):
			return process, err
		case l.Err() != nil || ctx.Err() != nil || isShortage(err) || !l.evictIdle() && waits >= maxSessionWaits:
			return nil, notStarted{err}
		}
		time.Sleep(shortageWait) // the server frees a session only when its process has ended
	}
}

// runPayload runs a job in the interpreter that it shares with others like it.
func (c *connection) runPayload(ctx context.Context, p *preparedJob, holders *holders) (reply.Output, error) {
	job := p.job
	key := agentKey{launch: p.launch, runtime: job.Payload.Runtime, shell: job.Connection.Shell, become: access.IsEnabled(job.Become)}
	if key.become {
		key.as = job.Become
		key.as.Enabled = nil
	}
	cached, err := c.agents.Acquire(ctx, key, func() (*agent.Agent, error) { return c.startAgent(ctx, p) })
	if err != nil {
		return reply.Output{}, notStarted{err}
	}
	defer c.agents.Release(cached)
	defer holders.afterJob(holdOf(p), cached.Value)
	out, err := c.runIn(ctx, p, cached.Value)
	if errors.Is(err, agent.ErrSpent) {
		c.agents.Evict(cached)
	} else if holdOf(p) == (hold{}) {
		c.latest.Store(cached.Value)
	}
	return out, err
}

// runPayloadAlone runs a job in an interpreter of its own, which is gone afterwards.
func (c *connection) runPayloadAlone(ctx context.Context, p *preparedJob) (reply.Output, error) {
	release, err := c.takeSession(ctx)
	if err != nil {
		return reply.Output{}, err
	}
	defer release()
	a, err := c.startAgent(ctx, p)
	if err != nil {
		return reply.Output{}, notStarted{err}
	}
	defer a.Quit()
	return c.runIn(ctx, p, a)
}

func (c *connection) startAgent(ctx context.Context, p *preparedJob) (*agent.Agent, error) {
	ctx, cancel := withStartLimit(ctx, p.job)
	defer cancel()
	process, err := c.Start(ctx, p.becomeRequest(p.launch.Script()))
	if err != nil {
		return nil, err
	}
	return agent.Start(ctx, process, p.launch, p.bundle)
}

func (c *connection) runIn(ctx context.Context, p *preparedJob, a *agent.Agent) (reply.Output, error) {
	if err := p.stillWanted(); err != nil {
		return reply.Output{}, err
	}
	if p.inheritsConnection {
		p.request.ConnectionAge = c.age()
	}
	ctx, cancel := withDeadline(ctx, p.job)
	defer cancel()
	return a.Run(ctx, p.request)
}

// age allows for a request's way to the host.
func (c *connection) age() time.Duration {
	return time.Since(c.made) + time.Second
}

// isStaleFor asks an earlier job's interpreter what a module would find out itself: whether a new login would differ.
// A host without one is not asked, since it may have no Python, nor even a shell.
func (c *connection) isStaleFor(ctx context.Context, p *preparedJob) bool {
	a := c.latest.Load()
	if a == nil || !p.inheritsConnection {
		return false
	}
	ctx, cancel := withStartLimit(ctx, p.job)
	defer cancel()
	return a.FindsStale(ctx, c.age())
}

// takeSession waits until a job may have a session of its own.
func (c *connection) takeSession(ctx context.Context) (release func(), err error) {
	if c.sessions == nil {
		return func() {}, nil
	}
	select {
	case c.sessions <- struct{}{}:
		return func() { <-c.sessions }, nil
	case <-ctx.Done():
		return nil, notStarted{context.Cause(ctx)}
	}
}

func (c *connection) runShell(ctx context.Context, p *preparedJob) (reply.Output, error) {
	if c.isStaleFor(ctx, p) {
		return reply.Output{}, agent.ErrStaleConnection
	}
	release, err := c.takeSession(ctx)
	if err != nil {
		return reply.Output{}, err
	}
	defer release()
	if err := p.stillWanted(); err != nil {
		return reply.Output{}, err
	}
	if p.script == nil {
		return c.runBare(ctx, p.job)
	}
	starting, started := withStartLimit(ctx, p.job)
	defer started()
	request := p.becomeRequest(p.script.Reader())
	request.Dir = p.job.Dir
	process, err := c.Start(starting, request)
	if err != nil {
		return reply.Output{}, notStarted{err}
	}
	ctx, cancel := withDeadline(ctx, p.job)
	defer cancel()
	return p.script.Run(ctx, process)
}

func (c *connection) runBare(ctx context.Context, job *record.Job) (reply.Output, error) {
	c.bareJobs.Add(1)
	leave := sync.OnceFunc(func() { c.bareJobs.Add(-1) })
	defer leave()
	return shelljob.RunBare(ctx, c.Link, job, func() {
		leave()
		if c.bareJobs.Load() == 0 && c.traits.MayIgnoreKill {
			shelljob.KillBare(c.Link)
		}
	})
}
