package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/become"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/jobfile"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shelljob"
)

// preparedJob is a job that was checked and encoded before connecting, so that a bad one costs no login.
type preparedJob struct {
	job     *record.Job
	driver  link.Driver
	guard   *lockout.Guard
	plugin  *access.BecomePlugin // if the become method is one
	abandon <-chan struct{}
	// inheritsConnection says that another Runner was the last to use the job's connection.
	inheritsConnection bool

	// For a payload:
	launch  agent.Launch
	bundle  *agent.Bundle
	request *agent.Request
	// For a shell job, unless it is a bare command:
	script *shelljob.Script
}

// becomeRequest returns the request that starts a script as the job's user.
func (p *preparedJob) becomeRequest(script string) become.Request {
	return become.Request{Script: script, Shell: p.job.Connection.Shell, As: p.job.Become, Plugin: p.plugin, Guard: p.guard}
}

// stillWanted fails if the caller has abandoned the jobs that have not started.
func (p *preparedJob) stillWanted() error {
	if await.IsClosed(p.abandon) {
		return notStarted{context.Canceled}
	}
	return nil
}

// completed returns a copy of the job with the defaults filled in.
func completed(host string, job record.Job) *record.Job {
	job.Delegate = cmp.Or(job.Delegate, host)
	job.Access = access.Resolve(&job, access.Runner{})
	if !access.IsController(job.Connection) {
		job.Dir = ""
	}
	if !access.Becomes(job.Access) {
		job.Become = record.Become{}
	}
	return &job
}

func (r *Runner) prepare(ctx context.Context, job *record.Job) (p *preparedJob, err error) {
	if err := check(job); err != nil {
		return nil, err
	}
	p = &preparedJob{job: job, guard: &r.becomeGuard, abandon: r.options.Abandon}
	if job.Become.Plugin != "" {
		if job, p.plugin, err = r.withBecomePlugin(ctx, *job); err != nil {
			return nil, err
		}
		p.job = job
	}
	if err := access.Check(job.Connection); err != nil {
		return nil, err
	}
	p.driver = r.drivers[job.Connection.Type]
	if job.Shell != nil {
		if !shelljob.IsBare(job, p.driver.Traits()) {
			p.script, err = shelljob.NewScript(job, p.driver.Traits())
		}
		return p, err
	}
	if p.bundle, err = r.bundle(ctx, job.Payload); err != nil {
		return nil, err
	}
	// A chroot is often an image that is being built, which must not get our cache.
	hostCache := !r.options.NoHostCache && !r.options.NoReuse && !p.driver.Traits().HoldsDir
	p.launch = agent.NewLaunch(job.Connection.Python, job.Environment, hostCache)
	if p.request, err = agent.NewRequest(job, p.bundle, reply.TranscriptIn(ctx)); err != nil {
		return nil, err
	}
	p.request.ReuseFork = !r.options.NoReuse && job.Payload.Tidy
	return p, nil
}

// isWatched reports whether an interpreter can tell when starting again would give another outcome. It knows the files
// that sudo, su and doas read, but not those of a wrapper or of a program that asks a server.
func isWatched(a record.Access) bool {
	as, shell := a.Become, a.Connection.Shell
	if !shquote.IsBourne(shell) || strings.Contains(shell, " ") {
		return false // it may read start-up files, as "bash -l" does
	}
	method, _ := access.MethodOf(as) // check has refused an unknown one
	return !access.IsEnabled(as) || as.Plugin == "" && watchedBecome.MatchString(cmp.Or(as.Exe, method.Name))
}

// watchedBecome matches the system's own programs with their flags, as in "sudo su -".
var watchedBecome = regexp.MustCompile(`^(\s*(((/usr(/local)?)?/bin/)?(sudo|su|doas)|-\S*)(\s+|$))+$`)

func check(job *record.Job) error {
	switch {
	case (job.Payload == nil) == (job.Shell == nil):
		return errors.New(`a job needs either "payload" or "shell"`)
	case job.Shell != nil && len(job.Downloads) > 0:
		return errors.New("a shell job cannot have downloads")
	case job.Shell != nil && strings.TrimSpace(job.Shell.Command) == "":
		return errors.New("the job's command is empty")
	case job.Shell != nil && strings.Contains(job.Shell.Command, "\x00"):
		return errors.New("the job's command holds a NUL byte")
	}
	for _, file := range job.Files {
		if err := jobfile.Check(file); err != nil {
			return err
		}
	}
	_, err := access.MethodOf(job.Become)
	return err
}

func (r *Runner) bundle(ctx context.Context, payload *record.Payload) (*agent.Bundle, error) {
	preload := payload.Preload
	if r.options.NoReuse {
		preload = nil
	}
	key := bundleKey{payload.Digest, strings.Join(preload, " ")}
	cached, err := r.pool.bundles.Acquire(ctx, key, func() (*agent.Bundle, error) {
		archive, err := r.archive(payload)
		if err != nil {
			return nil, err
		}
		return agent.NewBundle(archive, preload)
	})
	if err != nil {
		return nil, err
	}
	defer r.pool.bundles.Release(cached)
	return cached.Value, nil
}

func (r *Runner) archive(payload *record.Payload) ([]byte, error) {
	if payload.Data != nil {
		if cache.Digest(payload.Data) != payload.Digest {
			return nil, errors.New("the job's payload does not match its digest")
		}
		return payload.Data, nil
	}
	archive, err := r.cache.Get(payload.Digest)
	if errors.Is(err, cache.ErrMissing) {
		err = diag.WithHint(fmt.Errorf("the job's payload %.12s is not in this machine's cache", payload.Digest),
			"run payload-build again; with --inline, a job carries its payload")
	}
	return archive, err
}
