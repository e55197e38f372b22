package payload

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/wholefile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// Stage does the work of payload-build: it turns host records into the records of one task.
// It is safe for concurrent use.
type Stage struct {
	Task *Task
	// Hosts is the stream that the records come from, which gives their variables.
	Hosts *vars.Stream
	// Run holds what all hosts share. Its Scope is filled in for each.
	Run Run
	// When lists Jinja expressions. A host for which one is false is skipped.
	When []string
	// IgnoreErrors lets a host go on to later jobs and stages although this task fails there.
	IgnoreErrors bool
	// Keep carries each host's fields on with its job. Register does too, and names a variable for the result.
	Keep     bool
	Register string
	// ScriptDir, if set, gets a HOST.py from [Script] in place of each job.
	ScriptDir string
}

// Convert returns a host's job record, or its result if the task needs no host or cannot start there.
// It returns a failed record as it is, and nil for a job that went into a script.
func (s *Stage) Convert(host *record.Record) (next *record.Record, err error) {
	if host.HasFailed() {
		return host, nil
	}
	if err := checkInput(host); err != nil {
		return nil, err
	}
	err = s.Hosts.Using(host, func(variables *vars.Scope) error {
		next = s.convert(host, variables)
		return nil
	})
	return next, err
}

func (s *Stage) convert(host *record.Record, variables *vars.Scope) *record.Record {
	run, module := s.Run, s.Task.call.Module
	run.Scope, run.Check = variables, run.Check || host.Check
	job, outcome, err := s.build(run)
	if job != nil && s.ScriptDir != "" {
		if err = s.writeScript(host.Host, job); err == nil {
			return nil
		}
		job = nil
	}
	if err != nil {
		outcome = failure(err)
	}
	next := s.carry(host)
	if host.Status != "" {
		next.SetDetails(record.Details{}) // they tell of the task before
	}
	next.Job = cmp.Or(job, &record.Job{Task: cmp.Or(run.Name, module), Module: module, Check: run.Check, NoLog: run.NoLog})
	next.Job.Register, next.Job.IgnoreErrors = s.Register, s.IgnoreErrors
	if variables.UsedSecret() {
		_, set := outcome.Sets()
		markSecret(next, append(set.Names(), s.Register))
	}
	if job != nil {
		return next
	}
	done := next.Finish(outcome)
	done.Started = time.Now()
	if message := value.Field[string](done.Result, "msg"); err != nil && message != "" {
		done.Result = done.Result.Clone() // what is registered stays whole
		done.Result.Set("msg", scope.SecretsOf(variables).MaskMessage(message))
	}
	return done
}

func checkInput(r *record.Record) error {
	switch {
	case r.Partial:
		return diag.WithHint(fmt.Errorf("the record of %s is partial", r.Host), "leave --var and --redact out of the stages before this one")
	case r.Job != nil:
		return diag.WithHint(fmt.Errorf("the record of %s is a job that has not run", r.Host), "put remote-exec between two payload-build stages")
	case r.Status != "" && !r.Kept:
		return diag.WithHint(fmt.Errorf("the record of %s is a result without its host's variables", r.Host),
			"add --keep to the payload-build that made it")
	}
	return nil
}

func (s *Stage) build(run Run) (*record.Job, record.Outcome, error) {
	for _, condition := range s.When {
		holds, err := run.Scope.Condition(value.Trusted(condition, "", 0))
		if err != nil {
			return nil, record.Outcome{}, fmt.Errorf("--when: %w", err)
		}
		if !holds {
			return nil, record.ConditionFalse(condition), nil
		}
	}
	return s.Task.Build(run)
}

func failure(err error) record.Outcome {
	if hint := diag.Hint(err); hint != "" {
		return record.Failure(err.Error() + "\nhint: " + hint)
	}
	return record.Failure(err.Error())
}

// carry returns the part of a host record that goes on with its job.
func (s *Stage) carry(host *record.Record) *record.Record {
	if !s.Keep && s.Register == "" {
		return &record.Record{Host: host.Host, Partial: s.Task.builder.options.Redact, Extra: host.Extra}
	}
	kept := *host
	kept.Kept, kept.Play, kept.Task, kept.Module, kept.Outcome = true, "", "", "", record.Outcome{}
	return &kept
}

// markSecret notes which of a kept record's variables drew on a vault.
func markSecret(r *record.Record, names []string) {
	for _, name := range names {
		if r.Kept && name != "" && !slices.Contains(r.Secret, name) {
			r.Secret = append(slices.Clip(r.Secret), name)
		}
	}
}

// writeScript writes a job as a script, whole or not at all. Only its owner may read it: arguments can be secret.
func (s *Stage) writeScript(host string, job *record.Job) error {
	if access.IsEnabled(resolved(job).Become) {
		s.Task.warn("an emitted script does not become another user; start it with sudo")
	}
	if strings.ContainsAny(host, "/\x00") {
		return fmt.Errorf("the host name %q cannot be a file's name", host)
	}
	script, err := Script(job)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.ScriptDir, 0o700); err != nil {
		return err
	}
	return wholefile.Replace(filepath.Join(s.ScriptDir, host+".py"), script, 0o700)
}
