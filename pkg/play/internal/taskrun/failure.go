package taskrun

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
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
	r.Outcome = record.Failure(r.explain(err))
	r.Result.Set("exception", phrase.NoTraceback)
}

// explain keeps an error's place and hint, and returns the rest of it.
func (r *Result) explain(err error) string {
	place, message := diag.Split(err)
	r.At, r.hint = place, diag.Hint(err)
	return message
}
