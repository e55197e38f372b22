package taskrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/facts"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// attempt carries out the module or action once. An error means that it could not even begin,
// and then failed_when and until do not apply.
func (c *call) attempt() (record.Outcome, error) {
	c.update = update{}
	if c.prepared.NeedsPlay() {
		return c.inTime(func() (record.Outcome, error) {
			result, err := c.act()
			return record.OutcomeOf(result), err
		})
	}
	outcome, err := c.execute()
	if err == nil && c.run.Async > 0 && !outcome.Status.IsFailure() && outcome.Status != record.Skipped {
		outcome, err = c.await(outcome)
	}
	reported, variables := outcome.Sets()
	if reported != nil && c.prepared.Builtin() == "gather_facts" {
		reported = reported.Clone()
		reported.Set(facts.Gathered, true)
	}
	c.update.facts = reported
	if variables != nil {
		settled, err := scope.Settled(c.run.Scope, variables)
		if err != nil {
			return record.Outcome{}, taskFailed(err)
		}
		variables, _ = settled.(*value.Dict)
		c.update.assigned = scope.Sealed(c.run.Scope, variables)
	}
	return outcome, err
}

// inTime applies the timeout keyword to work on the controller, which may wait or run a lookup.
func (c *call) inTime(work func() (record.Outcome, error)) (record.Outcome, error) {
	if outer := c.ctx; c.run.Timeout > 0 {
		ctx, cancel := context.WithTimeout(outer, argspec.Seconds(c.run.Timeout))
		c.setContext(ctx)
		defer func() { cancel(); c.setContext(outer) }()
	}
	outcome, err := work()
	if errors.Is(c.ctx.Err(), context.DeadlineExceeded) {
		outcome = record.Failure(fmt.Sprintf(phrase.TimedOut, c.run.Timeout))
		outcome.Result.Set("timedout", value.DictOf("period", int(c.run.Timeout)))
		return outcome, nil
	}
	return outcome, err
}

func (c *call) setContext(ctx context.Context) {
	c.ctx = ctx
	c.run.Scope.SetContext(ctx)
}

// act runs one of the actions that need the play.
func (c *call) act() (*value.Dict, error) {
	action := c.prepared.PlayAction()
	if action.Run == nil {
		return nil, fmt.Errorf("%s cannot be a task", c.prepared.Builtin())
	}
	if c.run.Async > 0 {
		return nil, fmt.Errorf("this action (%s) does not support async", c.prepared.Builtin())
	}
	args, err := c.prepared.Args(c.run)
	if err != nil {
		return nil, err
	}
	return action.Run(c, args)
}

func (c *call) execute() (record.Outcome, error) {
	if plugin := c.prepared.Plugin(); plugin != nil {
		return c.runPlugin(plugin)
	}
	var job *record.Job
	outcome, err := c.inTime(func() (outcome record.Outcome, err error) {
		job, outcome, err = c.prepared.Build(c.run)
		c.result.masking.ownMessage = job == nil && err == nil
		return outcome, err
	})
	if job != nil && !outcome.Status.IsFailure() {
		c.result.args, job.Invocation = job.Args, c.Task.Registers() || c.Rescued || c.runner.ShowsArguments
		outcome = c.runJob(job)
		if c.runner.ShowsArguments {
			reported := value.Field[*value.Dict](value.Field[*value.Dict](outcome.Result, "invocation"), "module_args")
			c.result.masking.arguments = cmp.Or(reported, job.Args) // raw and script report none, nor does a job that broke off
		}
	}
	return outcome, err
}

// helper builds a job that the task needs for its own ends, with the task's host and become.
func (c *call) helper(module string, args *value.Dict) (*record.Job, error) {
	task, err := c.runner.Builder.Prepare(payload.Call{Module: module, Args: args, File: c.Task.Place.File, Line: c.Task.Place.Line})
	if err != nil {
		return nil, err
	}
	run := c.run
	run.Async, run.Check, run.ModuleDefaults = 0, false, nil
	job, outcome, err := task.Build(run)
	if job == nil && err == nil {
		err = fmt.Errorf("%s: %s", module, messageOf(outcome))
	}
	return job, err
}

func messageOf(outcome record.Outcome) string {
	return value.Field[string](outcome.Result, "msg")
}

// await polls a job that runs in the background, unless poll is 0.
func (c *call) await(started record.Outcome) (record.Outcome, error) {
	poll := argspec.Seconds(float64(c.keywords.Int("poll", 15)))
	if poll == 0 || c.keywords.Err != nil {
		return started, c.keywords.Err
	}
	id, hasID := started.Result.Get("ansible_job_id")
	if !hasID {
		return record.Failure(phrase.NoJobID), nil
	}
	status, err := c.helper(fqcn.Builtin+".async_status", value.DictOf("jid", id))
	if err != nil {
		return started, err
	}
	limit := argspec.Seconds(float64(c.run.Async))
	deadline := time.Now().Add(limit)
	// Most jobs are short, so the first looks come sooner than poll asks.
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, poll) {
		if err := c.sleep(min(wait, time.Until(deadline))); err != nil {
			return started, fmt.Errorf("%w; the job %v goes on", err, id)
		}
		late := !time.Now().Before(deadline)
		outcome := c.runJob(status)
		switch {
		case outcome.Status == record.Failed && late && !outcome.Result.Has("rc"), late && !flag(outcome.Result, "finished"):
			return overdue(outcome, c.run.Async), nil
		case flag(outcome.Result, "finished") || outcome.Status == record.Failed:
			return outcome, c.forget(id)
		}
	}
}

func overdue(last record.Outcome, seconds int) record.Outcome {
	if last.Status == record.Unreachable {
		return last
	}
	outcome := record.Failure(fmt.Sprintf("async task did not complete within the requested time - %ds", seconds))
	state := last.Result.Filter(func(name string, v any) bool { return v != false || name != "failed" && name != "changed" })
	outcome.Result.Set("async_result", state)
	return outcome
}

// forget removes a finished job's file from the host.
func (c *call) forget(id any) error {
	job, err := c.helper(fqcn.Builtin+".async_status", value.DictOf("jid", id, "mode", "cleanup"))
	if err == nil {
		c.runJob(job) // the job's own outcome stands either way
	}
	return err
}
