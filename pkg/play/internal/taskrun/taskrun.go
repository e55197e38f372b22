// Package taskrun runs one task for one host: its loop, its conditions, its retries, and then
// either a job on the host or an action on the controller.
//
// Running a task changes no variables. What it sets is kept in its [Result] until the caller applies
// it, so that all hosts of a task see the same variables.
package taskrun

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Runner holds what all tasks of a run share. It is safe for concurrent use.
type Runner struct {
	World    *scope.World
	Builder  *payload.Builder
	Executor remote.Executor
	Log      *slog.Logger
	// ShowsArguments keeps a module's arguments in its printed result, with secrets masked.
	ShowsArguments bool
	// Drain is closed when nothing new may start.
	Drain <-chan struct{}
	// Prompt asks the user. It is nil if there is no one to ask.
	Prompt func(question string, secret bool) (string, error)
}

// Assignment is a task for a host.
type Assignment struct {
	Task  *playbook.Task
	Title string
	Host  string
	Vars  *scope.TaskVars
	Check bool
	// Rescued says that a rescue section would follow a failure.
	Rescued bool
	// Item is told of each item of a loop as it ends.
	Item func(*Result)
	// Retrying is told before each wait for another attempt.
	Retrying func(left int)
}

// execution is an assignment in progress.
type execution struct {
	runner *Runner
	Assignment
	ctx         context.Context
	interrupted bool
	progress    progress
	worker      *plugin.Worker // of an action plugin; as in Ansible, all items and attempts share it
}

// Run runs an assignment. Whatever goes wrong is a failed result.
func (r *Runner) Run(ctx context.Context, a Assignment) *Result {
	began := time.Now()
	s, err := r.World.Scope(a.Host, a.Vars)
	if err != nil {
		result := &Result{Module: a.Task.Module}
		result.Fail(taskFailed(err))
		result.FailedResult = result.Result
		return result
	}
	if environment := a.Task.Keywords.Definitions("environment"); environment != nil {
		s = s.WithDefinitions(&scope.Layer{Vars: value.DictOf("environment", value.NewList(environment...))})
	}
	e := &execution{runner: r, Assignment: a, ctx: ctx}
	defer e.closeWorker()
	scope.SetCurrentTask(s, e.progress.describe)
	var result *Result
	if a.Task.Loop != nil {
		result = e.loop(s)
	} else {
		result = e.once(s, nil)
	}
	result.Module, result.Duration = a.Task.ModuleFor(s), time.Since(began)
	result.Interrupted = e.interrupted
	e.register(result, s)
	result.Secret = s.UsedSecret()
	if a.Rescued && result.Status == record.Failed {
		result.FailedTask, result.FailedResult = a.Task.AsWritten(result.args, s), result.Result
	}
	result.Result = withoutInvocation(result.Result) // Ansible registers it only inside a loop's results
	return result
}

var errInterrupted = errors.New("the run was interrupted")

// sleep waits, unless the run is interrupted.
func (e *execution) sleep(d time.Duration) error {
	if !await.IsClosed(e.runner.Drain) {
		if d <= 0 {
			return nil
		}
		select {
		case <-time.After(d):
			return nil
		case <-e.runner.Drain:
		case <-e.ctx.Done():
		}
	}
	e.interrupted = true
	return errInterrupted
}

// runJob runs a job for the task's host.
func (e *execution) runJob(job *record.Job) record.Outcome {
	outcome := e.runner.Executor.Run(e.ctx, e.Host, job)
	neverRan := await.IsClosed(e.runner.Drain) && outcome.Result.Has("not_run")
	e.interrupted = e.interrupted || outcome.Status.IsFailure() && (e.ctx.Err() != nil || neverRan)
	return outcome
}

func flag(result *value.Dict, name string) bool {
	return value.Truthy(value.Field[any](result, name))
}

func setDefault(result *value.Dict, name string, v any) {
	if !result.Has(name) {
		result.Set(name, v)
	}
}
