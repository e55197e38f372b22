package taskrun

import (
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// A result's msg is data that playbooks compare and search, so its key phrases are those that
// Ansible gives. The place and the hint stay out of it, and travel beside the result.

// taskFailed marks an error in a task's keywords, as opposed to its module's.
func taskFailed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", phrase.TaskFailed, err)
}

// Fail gives r the outcome of a task that could not be carried out.
func (r *Result) Fail(err error) {
	if _, inArguments := errors.AsType[playaction.ArgumentError](err); inArguments {
		err = taskFailed(fmt.Errorf("%s: %w", phrase.BadArguments, err))
	}
	r.Outcome = record.Failure(r.explain(err))
	r.Result.Set("exception", phrase.NoTraceback)
}

// explain keeps an error's place and hint, and returns the rest of it.
func (r *Result) explain(err error) string {
	place, message := diag.Split(err)
	r.At, r.hint = place, diag.Hint(err)
	return message
}

// done is [argspec.Options.Done] for the actions that only list the names of their options.
func done(o *argspec.Options, action string) error {
	return o.DoneSaying(func(name string, _ []string) error { return phrase.Errorf(phrase.InvalidOptions, action, name) })
}
