package remote

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/container"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/local"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shared"
)

const (
	// maxRestarts bounds how often a job that did not start gets a new connection.
	maxRestarts = 3
	// maxRenewals bounds how often it gets a new interpreter. Each takes one job at least, but many may be waiting.
	maxRenewals = 200
	// maxShortages bounds the waits for descriptors or processes while no other job could free any.
	maxShortages = 40
	shortageWait = 50 * time.Millisecond
)

// Runner is the Executor that talks to hosts itself.
type Runner struct {
	options     Options
	drivers     map[string]link.Driver
	cache       *cache.Cache
	pool        *Pool
	becomeGuard lockout.Guard
	resets      sync.Map // the hosts whose connection plugin must log in anew
}

// NewRunner returns a Runner. It connects to a host at the host's first job.
func NewRunner(options Options) *Runner {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Runner{
		options: options, drivers: newDrivers(options), cache: cache.Open(options.CacheDir),
		pool: cmp.Or(options.Pool, NewPool(PoolOptions{MaxIdle: options.MaxIdle})),
	}
}

// newDrivers returns a driver for each connection type in package access, under the type's name.
func newDrivers(options Options) map[string]link.Driver {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Dir == "" {
		options.Dir, _ = os.Getwd() // if that fails, paths stay relative, which means the same
	}
	drivers := container.Drivers(options.Env, options.Dir)
	drivers["local"] = local.NewDriver(options.Env, options.Dir)
	drivers["ssh"] = ssh.NewDialer(ssh.Options{Env: options.Env, Dir: options.Dir, Prompt: options.Prompt, Log: options.Log})
	return drivers
}

// Run implements Executor.
func (r *Runner) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	began := time.Now()
	job = completed(host, *job)
	run := r.runWithRetries
	if job.Connection.Plugin != "" {
		run = r.runThroughPlugin
	}
	transcript := transcriptFor(ctx, job)
	out, err := run(transcript.In(ctx), job)
	outcome := outcomeOf(job, out, err)
	transcript.Finish(outcome.Result)
	outcome.Duration = time.Since(began)
	return outcome
}

// Reset implements Executor.
func (r *Runner) Reset(host string) {
	r.resets.Store(host, true)
	r.pool.reset(host)
}

// Close implements Executor. A Pool that was passed in keeps its SSH connections.
func (r *Runner) Close() (err error) {
	r.pool.reset("")
	if r.options.Pool == nil {
		err = r.pool.Close()
	}
	for _, driver := range r.drivers {
		err = errors.Join(err, driver.Close())
	}
	return err
}

// runWithRetries tries a job until it has been started, or can't be.
func (r *Runner) runWithRetries(ctx context.Context, job *record.Job) (reply.Output, error) {
	restarts, renewals, shortages := 0, 0, 0
	for {
		if ctx.Err() != nil {
			return reply.Output{}, notStarted{context.Cause(ctx)}
		}
		out, err := r.attempt(ctx, job)
		switch {
		case isShortage(err) && shortages < maxShortages:
			if !r.makeRoom(ctx) {
				shortages++
			}
		case (errors.Is(err, agent.ErrSpent) || errors.Is(err, agent.ErrStaleConnection)) && renewals < maxRenewals:
			renewals++
		case errors.As(err, &notStarted{}) && errors.As(err, &linkFailure{}) && restarts < maxRestarts:
			restarts++
		default:
			return out, err
		}
		r.options.Log.Debug(job.Delegate + ": the job has not started, trying again: " + err.Error())
	}
}

func isShortage(err error) bool {
	return errors.Is(err, link.ErrExhausted) || errors.Is(err, agent.ErrBusy) ||
		errors.As(err, &notStarted{}) && (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE))
}

// makeRoom closes an idle connection, or else waits a little. It reports whether descriptors were
// freed, or a running job may yet free some.
func (r *Runner) makeRoom(ctx context.Context) bool {
	if r.pool.connections.EvictIdle() {
		return true
	}
	wasBusy := r.pool.running.Load() > 0
	await.Within(shortageWait+rand.N(shortageWait), ctx.Done())
	return wasBusy || r.pool.running.Load() > 0
}

func (r *Runner) attempt(ctx context.Context, job *record.Job) (out reply.Output, err error) {
	p, err := r.prepare(ctx, job)
	if err != nil {
		return out, notStarted{err}
	}
	cached, err := r.connect(ctx, p.driver, job)
	if err != nil {
		return out, cmp.Or[error](p.stillWanted(), notStarted{dialFailure{err}})
	}
	defer r.pool.connections.Release(cached)
	r.pool.running.Add(1)
	defer r.pool.running.Add(-1)
	out, err = r.runOn(ctx, cached.Value, p)
	if errors.Is(err, agent.ErrStaleConnection) {
		r.pool.connections.Evict(cached)
	}
	if errors.Is(err, link.ErrLost) || errors.As(err, &notStarted{}) && cached.Value.Link.Err() != nil {
		r.pool.connections.Evict(cached)
		err = linkFailure{err}
	}
	return out, err
}

// runOn runs a job on a connection. Like Ansible, a run keeps its connection whatever it changes about logging in.
// But one that an earlier run left in the Pool serves only if the host finds that a new one would be the same.
func (r *Runner) runOn(ctx context.Context, c *connection, p *preparedJob) (out reply.Output, err error) {
	r.pool.holders.switchTo(holdOf(p))
	c.runner.CompareAndSwap(nil, r)
	p.inheritsConnection = c.runner.Load() != r
	switch {
	case p.job.Shell != nil:
		out, err = c.runShell(ctx, p)
	case !r.options.NoReuse && isWatched(p.job.Access):
		out, err = c.runPayload(ctx, p, &r.pool.holders)
	default:
		out, err = c.runPayloadAlone(ctx, p)
	}
	if err == nil {
		c.runner.Store(r)
	}
	return out, err
}

func (r *Runner) connect(ctx context.Context, driver link.Driver, job *record.Job) (*shared.Item[connectionKey, *connection], error) {
	ctx, cancel := r.untilAbandoned(ctx)
	defer cancel()
	identity, err := driver.Identity(ctx, job.Connection)
	if err != nil {
		return nil, err
	}
	key := connectionKey{job.Delegate, identity}
	if driver.Traits().Shared {
		key.host = ""
	}
	cached, err := r.pool.connections.Acquire(ctx, key, func() (*connection, error) {
		r.pool.running.Add(1)
		defer r.pool.running.Add(-1)
		opened, err := driver.Dial(ctx, job.Connection)
		if err != nil {
			return nil, err
		}
		r.options.Log.Info(job.Delegate + ": connected")
		return newConnection(key.host, opened, driver.Traits()), nil
	})
	if err != nil {
		return nil, err
	}
	// A login that recorded the host's key has changed what later jobs will look for.
	if now, err := driver.Identity(ctx, job.Connection); err == nil && now != identity {
		r.pool.connections.Rekey(cached, connectionKey{key.host, now})
	}
	return cached, nil
}

// untilAbandoned returns a context for a login, which is of no use once its job is not wanted.
func (r *Runner) untilAbandoned(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if r.options.Abandon != nil {
		go func() {
			select {
			case <-r.options.Abandon:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	return ctx, cancel
}
