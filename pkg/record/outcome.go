package record

import (
	"time"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Status is how a task ended on a host. It is empty in a record that is not a result.
type Status string

// The statuses, as Ansible's recap names them.
const (
	OK          Status = "ok"
	Changed     Status = "changed"
	Skipped     Status = "skipped"
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
)

// IsFailure reports whether later stages leave the host alone.
func (s Status) IsFailure() bool {
	return s == Failed || s == Unreachable
}

// Outcome is what came of a task.
type Outcome struct {
	Status   Status
	Result   *value.Dict // what Ansible would register
	Duration time.Duration
	// Final says that an action gave up before its module ran, so failed_when and until have no say.
	Final bool
	// FactsUse says what the result's ansible_facts do to its host.
	FactsUse FactsUse
}

// FactsUse is what becomes of the ansible_facts in a result.
type FactsUse uint8

// The uses, of which only a module's can come from a host.
const (
	AsFacts             FactsUse = iota // of a module
	AsVariables                         // of set_fact, which rank with registered values
	AsVariablesAndFacts                 // of set_fact with cacheable
	AsOutput                            // of debug, which only shows them
)

// Sets returns the facts and the variables that an outcome gives its host, unless the task fails.
func (o Outcome) Sets() (facts, variables *value.Dict) {
	reported := value.Field[*value.Dict](o.Result, "ansible_facts")
	switch o.FactsUse {
	case AsFacts:
		return reported, nil
	case AsVariables:
		return nil, reported
	case AsVariablesAndFacts:
		return reported, reported
	}
	return nil, nil
}

// FinalFlag stands for [Outcome.Final] where a result is plain JSON: in a host's reply, and in a job's
// ready answers. [OutcomeOf] takes it out.
const FinalFlag = "_fleetpipe_final"

// OutcomeOf reads the status from a result's own flags.
func OutcomeOf(result *value.Dict) Outcome {
	outcome := Outcome{Status: OK, Result: result, Final: result.Has(FinalFlag)}
	for _, status := range []Status{Unreachable, Failed, Skipped, Changed} {
		if flag, _ := result.Get(string(status)); value.Truthy(flag) {
			outcome.Status = status
			break
		}
	}
	if outcome.Final {
		result.Delete(FinalFlag)
		if outcome.Status == Skipped {
			result.Delete("failed") // Ansible registers none
		}
	}
	return outcome
}

// Failure is the outcome of a task that failed outside its module.
func Failure(message string) Outcome {
	return OutcomeOf(value.DictOf("changed", false, "failed", true, "msg", message))
}

// NoContact is the outcome of a task whose host could not be reached.
func NoContact(message string) Outcome {
	return OutcomeOf(value.DictOf("changed", false, "msg", message, "unreachable", true))
}

// ConditionFalse is the outcome of a task that is skipped because a condition does not hold.
func ConditionFalse(condition any) Outcome {
	return OutcomeOf(value.DictOf("changed", false, "skipped", true, "skip_reason", phrase.FalseCondition, "false_condition", condition))
}

// Censored returns the outcome as no_log shows it. That still tells whether the job ran.
func (o Outcome) Censored() Outcome {
	changed, _ := o.Result.Get("changed")
	shown := value.DictOf("censored", "hidden by no_log", "changed", value.Truthy(changed))
	for _, flag := range []string{"not_run", "outcome_unknown"} {
		if value.Field[bool](o.Result, flag) {
			shown.Set(flag, true)
		}
	}
	o.Result = shown
	return o
}

// Finish returns the result record for r's job. It is slim unless r is kept; then it also
// takes in what the outcome sets, and registers the result if the job asks for that.
func (r *Record) Finish(outcome Outcome) *Record {
	done := &Record{Host: r.Host, Extra: r.Extra}
	if r.Kept {
		*done = *r
		done.Job = nil
		done.Check = r.Check || r.Job.Check
		if !outcome.Status.IsFailure() {
			facts, variables := outcome.Sets()
			done.AddFacts(facts)
			for name, v := range variables.All() {
				done.Register(name, v)
			}
		}
		if r.Job.Register != "" {
			done.Register(r.Job.Register, outcome.Result)
		}
	}
	isAnswer := !value.Field[bool](outcome.Result, "not_run") && !value.Field[bool](outcome.Result, "outcome_unknown")
	if r.Job.NoLog {
		outcome = outcome.Censored()
	}
	done.Task, done.Module, done.Outcome = r.Job.Task, r.Job.Module, outcome
	done.SetDetails(Details{
		Ignored:   r.Job.IgnoreErrors && outcome.Status == Failed && isAnswer,
		HidesDiff: !r.Job.Diff && outcome.Result.Has("diff"),
	})
	return done
}

// AddFacts takes in what a host reported, less any name for which IsAccessVariable holds.
func (r *Record) AddFacts(facts *value.Dict) {
	if facts.Len() == 0 {
		return
	}
	r.Facts = r.Facts.Clone()
	r.Facts.Update(facts.Filter(func(name string, _ any) bool { return !IsAccessVariable(name) }))
	r.DropRendered()
}

// Register stores a value as register and set_fact do.
func (r *Record) Register(name string, v any) {
	r.Registered = r.Registered.Clone()
	r.Registered.Set(name, v)
	r.DropRendered()
}
