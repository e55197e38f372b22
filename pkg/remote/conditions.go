package remote

import (
	"context"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Conditions judge a job's result, as changed_when and failed_when do. Either may be nil.
// They are called from several goroutines, and see the whole result even under no_log.
type Conditions struct {
	Changed, Failed func(result *value.Dict) (bool, error)
}

// WithConditions returns an Executor that lets conditions decide the status of each job that gave an answer.
// An error from a condition fails the job.
func WithConditions(executor Executor, conditions Conditions) Executor {
	return &wrapped{executor, func(ctx context.Context, host string, job *record.Job) record.Outcome {
		return conditions.Judge(executor.Run(ctx, host, job))
	}}
}

// Judge returns an outcome with the status that the conditions give it. It changes the outcome's result to agree.
func (c Conditions) Judge(outcome record.Outcome) record.Outcome {
	if c.Changed == nil && c.Failed == nil || !isAnswer(outcome) {
		return outcome
	}
	result := outcome.Result
	err := judge(result, "changed", c.Changed)
	if err == nil {
		err = judge(result, "failed", c.Failed)
	}
	if err != nil {
		result.Set("failed", true)
		result.Set("msg", err.Error())
	}
	judged := record.OutcomeOf(result).Status
	if judged == record.Failed && outcome.Status != record.Failed && value.Field[string](result, "msg") == "" {
		result.Set("msg", "the result meets the condition for failure")
	}
	if outcome.Status = judged; judged != record.Failed {
		result.Delete("exception")
	}
	return outcome
}

// isAnswer reports whether an outcome is the job's own. If the job was skipped or ended, or its module
// could not start or crashed, or no_log has hidden its result, a condition such as ".rc > 1" would take that for success.
func isAnswer(o record.Outcome) bool {
	switch {
	case o.Final || o.Status == record.Skipped || o.Status == record.Unreachable || o.Result.Has("censored"):
		return false
	case o.Status != record.Failed:
		return true
	}
	// The Runner's own failures have no exception field, and a module's all do.
	return o.Result.Has("exception") && !o.Result.Has("timedout") && !o.Result.Has("module_stdout")
}

func judge(result *value.Dict, flag string, condition func(*value.Dict) (bool, error)) error {
	if condition == nil {
		return nil
	}
	holds, err := condition(result)
	if err == nil {
		result.Set(flag, holds)
		result.Set(flag+"_when_result", holds)
	}
	return err
}
