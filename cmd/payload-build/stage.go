package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// stage turns each host record into a job record, or into a result if no host is needed.
type stage struct {
	*command
	stream *vars.Stream
	task   *payload.Task
	run    payload.Run // all but the host's scope

	log           *slog.Logger
	becomeWarning sync.Once
}

func (s *stage) act(host *record.Record) (*record.Record, error) {
	if host.Status.IsFailure() {
		return host, nil
	}
	if err := checkInput(host); err != nil {
		return nil, err
	}
	var next *record.Record
	err := s.stream.Using(host, func(scope *vars.Scope) error {
		next = s.convert(host, scope)
		return nil
	})
	return next, err
}

// convert returns the record to print for a host, or nil if its job went into a script.
func (s *stage) convert(host *record.Record, scope *vars.Scope) *record.Record {
	run := s.run
	run.Scope, run.Check = scope, run.Check || host.Check
	job, outcome, err := s.build(run)
	if job != nil && s.Emit != "" {
		s.warnOfBecome(job)
		if err = emit(s.Emit, host.Host, job); err == nil {
			return nil
		}
		job = nil
	}
	if err != nil {
		outcome = failure(err)
	}
	next := s.carry(host)
	next.Job = cmp.Or(job, &record.Job{Task: s.Module, Module: s.Module, Check: run.Check, NoLog: run.NoLog})
	next.Job.Register = s.Register
	if scope.UsedSecret() && s.Register != "" {
		markSecret(next, s.Register)
	}
	if job != nil {
		return next
	}
	return s.finish(next, outcome, scope.UsedSecret())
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

func (s *stage) build(run payload.Run) (*record.Job, record.Outcome, error) {
	for _, condition := range s.When {
		holds, err := run.Scope.Condition(value.Trusted(condition, "", 0))
		if err != nil {
			return nil, record.Outcome{}, fmt.Errorf("--when: %w", err)
		}
		if !holds {
			return nil, record.OutcomeOf(value.DictOf(
				"changed", false, "skipped", true, "skip_reason", "Conditional result was False", "false_condition", condition)), nil
		}
	}
	return s.task.Build(run)
}

func failure(err error) record.Outcome {
	if hint := diag.Hint(err); hint != "" {
		return record.Failure(err.Error() + "\nhint: " + hint)
	}
	return record.Failure(err.Error())
}

// carry returns the part of a host record that goes on with its job.
func (s *stage) carry(host *record.Record) *record.Record {
	if !s.Keep && s.Register == "" {
		return &record.Record{Host: host.Host, Partial: s.Redact, Extra: host.Extra}
	}
	kept := *host
	kept.Kept, kept.Play, kept.Task, kept.Module, kept.Outcome = true, "", "", "", record.Outcome{}
	return &kept
}

// finish makes a result. What set_fact sets ranks with registered values, and is a fact only if cacheable.
func (s *stage) finish(r *record.Record, outcome record.Outcome, secret bool) *record.Record {
	if s.task.Builtin() != "set_fact" {
		return r.Finish(outcome)
	}
	const cacheable = "_ansible_facts_cacheable"
	areFacts := outcome.Result.Has(cacheable)
	outcome.Result.Delete(cacheable)
	for name, v := range value.Field[*value.Dict](outcome.Result, "ansible_facts").All() {
		r.Register(name, v)
		if secret {
			markSecret(r, name)
		}
	}
	done := r.Finish(outcome)
	if !areFacts {
		done.Facts = r.Facts
	}
	return done
}

func markSecret(r *record.Record, name string) {
	if !slices.Contains(r.Secret, name) {
		r.Secret = append(slices.Clip(r.Secret), name)
	}
}

func (s *stage) warnOfBecome(job *record.Job) {
	if become := job.Or(job.Defaults).Become.Enabled; become != nil && *become {
		s.becomeWarning.Do(func() { s.log.Warn("an emitted script does not become another user; start it with sudo") })
	}
}

// emit writes a job as a script, whole or not at all. Only its owner may read it: arguments can be secret.
func emit(dir, host string, job *record.Job) error {
	if strings.ContainsAny(host, "/\x00") {
		return fmt.Errorf("the host name %q cannot be a file's name", host)
	}
	script, err := payload.Script(job)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(script)
	if err := errors.Join(err, draft.Chmod(0o700), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(dir, host+".py"))
}
