package taskrun

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// cleanUpTimeout bounds the removal of what a plugin that was cut short has left on its host.
const cleanUpTimeout = 10 * time.Second

// addHandlers serves the requests of fleetpipe_plugins/steps.py.
func (p *pluginRun) addHandlers() {
	for name, serve := range map[string]func(*value.Dict) (any, error){
		"module": p.module, "command": p.command, "transfer": p.transfer, "settings": p.variables,
		"reset": p.reset, "leftover": p.noteLeftover, "warning": p.warn, "display": p.say,
	} {
		p.exchange.Handlers[name] = func(_ context.Context, request *value.Dict) (any, error) {
			defer scope.Lend(p.run.Scope) // a password that we read for a job is no secret of the plugin's
			return serve(request)
		}
	}
}

// runFor returns the task's run for one step, on the connection as the plugin has changed it.
func (p *pluginRun) runFor(request *value.Dict) payload.Run {
	run := p.run
	run.DelegateScope = p.target().With(value.Field[*value.Dict](request, "overrides"))
	run.Environment, run.ModuleDefaults = nil, nil
	run.Check, run.Diff, run.Async, run.Timeout = false, false, 0, 0 // the context has the task's timeout
	return run
}

// step runs a job. Not reaching the host is an exception in the plugin.
func (p *pluginRun) step(job *record.Job, err error) (record.Outcome, error) {
	if err != nil {
		return record.Outcome{}, err
	}
	outcome := p.runJob(job)
	if outcome.Status == record.Unreachable {
		p.lost = outcome
		return outcome, &plugin.Error{Message: messageOf(outcome), Unreachable: true}
	}
	return outcome, nil
}

func (p *pluginRun) module(request *value.Dict) (any, error) {
	plain, err := p.plain(request)
	if err != nil {
		return nil, err
	}
	request, _ = plain.(*value.Dict)
	run := p.runFor(request)
	run.Environment = []any{value.Field[*value.Dict](request, "environment")}
	run.Check, run.Diff, run.Async = flag(request, "check"), flag(request, "diff"), value.Field[int](request, "limit")
	run.NoLog = run.NoLog || flag(request, "no_log")
	job, err := p.prepared.BuildStep(run, playaction.Step{
		Module:  value.Field[string](request, "name"),
		Args:    withoutInternalKeys(value.Field[*value.Dict](request, "args")),
		Lenient: flag(request, "lenient"),
	})
	if err == nil {
		job.Invocation = true
	}
	outcome, err := p.step(job, err)
	if err == nil && !flag(outcome.Result, "failed") && !hasBadStatus(outcome.Result) {
		outcome.Result.Delete("failed") // Ansible adds it after the plugin, and plugins test for the key
	}
	return outcome.Result, err
}

func (p *pluginRun) command(request *value.Dict) (any, error) {
	outcome, err := p.step(p.prepared.BuildStep(p.runFor(request), playaction.Step{
		Command: value.Field[string](request, "command"), Input: []byte(value.Field[value.Bytes](request, "input")),
	}))
	if err != nil {
		return nil, err
	}
	status, hasRun := outcome.Result.Get("rc")
	if !hasRun {
		return nil, errors.New(messageOf(outcome))
	}
	stream := func(name string) value.Bytes { return value.Bytes(value.Field[string](outcome.Result, name)) }
	return value.NewList(status, stream("stdout"), stream("stderr")), nil
}

// transfer moves a file with our own copy or fetch.
func (p *pluginRun) transfer(request *value.Dict) (any, error) {
	args, err := p.plain(value.Field[*value.Dict](request, "args"))
	if err != nil {
		return nil, err
	}
	mover := *p.call
	mover.run = p.runFor(request)
	outcome, err := p.step(mover.helper(fqcn.Builtin+"."+value.Field[string](request, "action"), args.(*value.Dict)))
	if err != nil {
		return nil, err
	}
	return nil, succeeded(outcome)
}

// variables returns those of the named connection variables that the target has. No fact is among them.
func (p *pluginRun) variables(request *value.Dict) (any, error) {
	found := &value.Dict{}
	for _, name := range value.Field[*value.List](request, "names").Items {
		// One that matters to a job is reported when that is built.
		if v, defined, err := p.target().Setting(value.Str(name)); defined && err == nil {
			found.Set(value.Str(name), v)
		}
	}
	return found, nil
}

func (p *pluginRun) reset(*value.Dict) (any, error) {
	p.runner.Executor.Reset(p.target().Host())
	return nil, nil
}

func (p *pluginRun) noteLeftover(request *value.Dict) (any, error) {
	p.leftover = value.Field[string](request, "command")
	return nil, nil
}

// removeLeftover does what the plugin had no chance to. A job in the background may still need its files.
func (p *pluginRun) removeLeftover() {
	if p.leftover == "" || p.run.Async > 0 || p.lost.Result != nil {
		return
	}
	ctx, cancel := context.WithTimeout(p.ctx, cleanUpTimeout)
	defer cancel()
	run := p.runFor(value.DictOf("overrides", value.DictOf("ansible_become", false)))
	if job, err := p.prepared.BuildStep(run, playaction.Step{Command: p.leftover}); err == nil {
		p.runner.Executor.Run(ctx, p.Host, job) // the task's own outcome stands either way
	}
}

func (p *pluginRun) warn(request *value.Dict) (any, error) {
	text := p.exchange.Conceal(value.Field[string](request, "text"))
	if details := value.Field[*value.Dict](request, "deprecation"); details != nil {
		deprecation := value.DictOf("msg", text)
		deprecation.Update(details)
		p.note("deprecations", deprecation)
	} else {
		p.note("warnings", text)
	}
	return nil, nil
}

// note keeps an item for a list in the result, unless it is there already.
func (p *pluginRun) note(field string, item any) {
	if !slices.ContainsFunc(p.notes[field], func(known any) bool { return value.Equal(known, item) }) {
		p.notes[field] = append(p.notes[field], item)
	}
}

func (p *pluginRun) say(request *value.Dict) (any, error) {
	if !p.run.NoLog {
		text := p.exchange.Conceal(value.Field[string](request, "text"))
		p.runner.Log.Warn(p.Host + ": " + scope.SecretsOf(p.run.Scope).MaskMessage(text))
	}
	return nil, nil
}
