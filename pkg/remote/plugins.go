package remote

import (
	"cmp"
	"context"
	"errors"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shelljob"
)

var errNoTransports = errors.New("the job names a plugin, and the runner's options have no Transports")

// withBecomePlugin returns the job with the user and the password that its become plugin has worked out.
func (r *Runner) withBecomePlugin(ctx context.Context, job record.Job) (*record.Job, *access.BecomePlugin, error) {
	if r.options.Transports == nil {
		return nil, nil, errNoTransports
	}
	method, err := r.options.Transports.Become(ctx, job.Become)
	if err != nil {
		return nil, nil, err
	}
	if job.Become.User, job.Become.Password = method.User, method.Password; !access.Becomes(job.Access) {
		job.Become = record.Become{}
	}
	return &job, method, nil
}

// runThroughPlugin runs a job over a connection plugin. That offers only whole commands, so it is no link.Driver.
func (r *Runner) runThroughPlugin(ctx context.Context, job *record.Job) (reply.Output, error) {
	if err := cmp.Or(check(job), access.Check(job.Connection)); err != nil {
		return reply.Output{}, notStarted{err}
	}
	r.pool.holders.switchTo(hold{})
	ctx, cancel := withDeadline(ctx, job)
	defer cancel()
	c := &pluginCall{ctx: ctx, runner: r, job: job}
	defer c.close()
	if job.Shell != nil {
		return shelljob.RunOnce(ctx, c.exec, job)
	}
	bundle, err := r.bundle(ctx, job.Payload)
	if err != nil {
		return reply.Output{}, notStarted{err}
	}
	return agent.RunOnce(ctx, c.exec, agent.NewLaunch(job.Connection.Python, job.Environment, false), job, bundle)
}

// pluginCall is one job's use of a connection plugin. It connects at the first command, so a bad job costs no login.
type pluginCall struct {
	ctx        context.Context //nolint:containedctx // it lasts for one call
	runner     *Runner
	job        *record.Job
	connection access.Session
}

func (c *pluginCall) exec(line string, stdin []byte) (out reply.Output, err error) {
	run, err := c.stage(line, stdin)
	if errors.As(err, &access.UnreachableError{}) {
		return out, notStarted{dialFailure{err}}
	} else if err != nil {
		return out, notStarted{err}
	}
	out.Status, out.Stdout, out.Stderr, err = run()
	switch {
	case errors.As(err, &access.UnreachableError{}):
		return out, linkFailure{err}
	case err != nil && c.ctx.Err() != nil:
		return out, reply.Unconfirmed(context.Cause(c.ctx))
	case err == nil && c.job.Shell != nil && len(out.Stdout)+len(out.Stderr) > reply.MaxOutput:
		return reply.Output{}, reply.ErrTooMuch
	}
	return out, err
}

func (c *pluginCall) stage(line string, stdin []byte) (_ access.Staged, err error) {
	if c.runner.options.Transports == nil {
		return nil, errNoTransports
	}
	if c.connection == nil {
		_, reset := c.runner.resets.LoadAndDelete(c.job.Delegate)
		if c.connection, err = c.runner.options.Transports.Connect(c.ctx, c.job.Access, reset); err != nil {
			return nil, err
		}
	}
	if await.IsClosed(c.runner.options.Abandon) {
		return nil, context.Canceled
	}
	return c.connection.Stage(c.ctx, line, stdin)
}

func (c *pluginCall) close() {
	if c.connection == nil {
		return
	}
	if err := c.connection.Close(c.ctx); err != nil { // the job's own outcome stands
		c.runner.options.Log.Info(c.job.Delegate + ": " + err.Error())
	}
}
