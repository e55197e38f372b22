package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	interrupted    = "the run was interrupted"
	unknownOutcome = "; the outcome is unknown: the job may have run, in whole or in part"
)

// outcomeOf turns a job's output, or its error, into its outcome.
func outcomeOf(job *record.Job, out reply.Output, err error) record.Outcome {
	var period timedOut
	hasStarted := !errors.As(err, &notStarted{})
	switch {
	case err == nil:
		result := resultOf(job.Shell, out)
		if !job.Invocation {
			result.Delete("invocation")
		}
		return record.OutcomeOf(result)
	case errors.As(err, &period):
		return timeoutOutcome(float64(period), err)
	case errors.Is(err, context.Canceled) && !hasStarted:
		return notRun(interrupted)
	case errors.Is(err, context.Canceled):
		return unknown(record.Failure, interrupted+", and the job was told to end")
	case isShortage(err) || errors.Is(err, errors.ErrUnsupported) || errors.As(err, &link.SetupError{}):
		return record.Failure(describe(err))
	case errors.As(err, &linkFailure{}) && hasStarted:
		return unknown(record.NoContact, err.Error())
	case errors.As(err, &linkFailure{}):
		return record.NoContact("the job was not started: " + describe(err))
	case errors.As(err, &dialFailure{}):
		return record.NoContact(describe(err))
	case errors.Is(err, agent.ErrDied):
		return unknown(record.Failure, err.Error())
	}
	return record.Failure(describe(err))
}

func resultOf(shell *record.Shell, out reply.Output) *value.Dict {
	if shell == nil {
		return moduleResult(out)
	}
	stdout := bytes.TrimRight(out.Stdout, "\r\n")
	if answer, isReady := shell.Answers[string(stdout[bytes.LastIndexByte(stdout, '\n')+1:])]; isReady {
		return answer.Clone()
	}
	if shell.JSON {
		return reply.OfModule(out)
	}
	return reply.OfCommand(out)
}

// moduleResult adds the cause to Ansible's words for a module that was killed before it answered.
func moduleResult(out reply.Output) *value.Dict {
	result := reply.OfModule(out)
	if out.Signal != 0 && result.Has("module_stdout") {
		cause := fmt.Sprintf("%s; the module was ended by signal %d", value.Field[string](result, "msg"), out.Signal)
		result.Set("msg", cause+unknownOutcome)
		result.Set("outcome_unknown", true)
	}
	return result
}

func describe(err error) string {
	if hint := diag.Hint(err); hint != "" {
		return err.Error() + "; hint: " + hint
	}
	return err.Error()
}

func notRun(reason string) record.Outcome {
	outcome := record.Failure("not run: " + reason)
	outcome.Result.Set("not_run", true)
	return outcome
}

func unknown(kind func(string) record.Outcome, cause string) record.Outcome {
	outcome := kind(cause + unknownOutcome)
	outcome.Result.Set("outcome_unknown", true)
	return outcome
}

func timeoutOutcome(seconds float64, err error) record.Outcome {
	var period any = seconds
	if seconds == math.Trunc(seconds) {
		period = int(seconds)
	}
	outcome := record.Failure(err.Error())
	outcome.Result.Set("timedout", value.DictOf("period", period))
	outcome.Result.Set("exception", phrase.NoTraceback)
	return outcome
}

// notStarted marks an error from before the host had the job, which may therefore be sent again.
type notStarted struct{ error }

func (e notStarted) Unwrap() error { return e.error }

// dialFailure marks an error from connecting or logging in.
type dialFailure struct{ error }

func (e dialFailure) Unwrap() error { return e.error }

// linkFailure marks an error that is due to a lost connection.
type linkFailure struct{ error }

func (e linkFailure) Unwrap() error { return e.error }
