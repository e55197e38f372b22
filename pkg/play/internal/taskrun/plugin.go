package taskrun

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/templating"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// actionModule is the file in fleetpipe_plugins that runs actions.
const actionModule = "action"

// ActionOf returns how a play treats a task. Python is asked only about a plugin whose text suggests that it runs once,
// so that a task which every host skips starts none.
func (r *Runner) ActionOf(ctx context.Context, task *payload.Task) playaction.Action {
	action, p := task.PlayAction(), task.Plugin()
	if p == nil {
		return action
	}
	source, _ := os.ReadFile(p.File) // the task will report it
	mentions := func(text string) bool { return bytes.Contains(source, []byte(text)) }
	if slices.ContainsFunc([]string{"BYPASS_HOST_LOOP", "pause", "add_host"}, mentions) {
		action.BypassesHostLoop, _ = r.load(ctx, p) // likewise
	}
	return action
}

// load imports a plugin, once for all hosts and tasks.
func (r *Runner) load(ctx context.Context, p *playaction.Plugin) (bypassesHostLoop bool, err error) {
	answer, err := r.World.Bridge.Preload(ctx, actionModule, p.Name)
	return answer == true, blame(p, err)
}

func blame(p *playaction.Plugin, err error) error {
	if err == nil {
		return nil
	}
	return taskFailed(fmt.Errorf("the action plugin %s: %w", p.File, err))
}

// pluginRun is one attempt of an action plugin.
type pluginRun struct {
	*call
	plugin   *playaction.Plugin
	exchange *templating.Exchange

	notes    map[string][]any // its warnings and deprecations
	leftover string           // the command that removes its temporary directory from the host
	lost     record.Outcome   // of the last step that could not reach the host
}

// runPlugin is execute for a task that a Python plugin carries out.
func (c *call) runPlugin(p *playaction.Plugin) (record.Outcome, error) {
	if _, err := c.runner.load(c.ctx, p); err != nil {
		return record.Outcome{}, err
	}
	run := &pluginRun{call: c, plugin: p, notes: map[string][]any{}}
	defer run.removeLeftover()
	return c.inTime(run.perform)
}

func (p *pluginRun) perform() (record.Outcome, error) {
	s := p.run.Scope
	args, err := p.prepared.Args(p.run)
	if err != nil {
		return record.Outcome{}, err
	}
	p.result.args = args
	hasSecretArgs := s.UsedSecret()
	request := p.request(args)
	vars := scope.Lend(s)
	p.exchange = templating.NewExchange(vars.Session(), actionModule+".run")
	request.Set("variables", p.exchange.Definitions(vars))
	p.exchange.Args = request
	p.addHandlers()

	if p.worker == nil {
		if p.worker, err = p.runner.World.Bridge.Fork(p.ctx, actionModule); err != nil {
			return record.Outcome{}, blame(p.plugin, err)
		}
	}
	answer, err := p.exchange.Run(p.ctx, p.worker)
	if err != nil || p.exchange.Secret { // or the next item could read a secret unnoticed
		p.closeWorker()
	}
	if err == nil {
		answer, err = p.plain(answer)
	}
	p.interrupted = p.interrupted || p.ctx.Err() != nil
	if p.exchange.Secret {
		scope.MarkSecret(s)
	}
	if err != nil {
		return record.Outcome{}, blame(p.plugin, err)
	}
	fields, _ := answer.(*value.Dict)
	outcome, err := p.outcome(fields)
	// Only the secrets in the arguments are known, and only as they were given.
	p.result.masking.hidesMessage = outcome.Status.IsFailure() && (p.exchange.Secret || hasSecretArgs && fields.Has("raised"))
	return outcome, err
}

func (e *execution) closeWorker() {
	e.worker.Close()
	e.worker = nil
}

// request returns the arguments of action.run in Python, but for the variables.
func (p *pluginRun) request(args *value.Dict) *value.Dict {
	s, k := p.run.Scope, p.keywords
	// The plugin may never need the host, so Python raises an error in its settings only if it does.
	refusal := ""
	job, err := p.prepared.BuildStep(p.run, playaction.Step{})
	if err != nil {
		refusal, job = err.Error(), &record.Job{Access: record.Access{Connection: record.Connection{Type: "local"}}}
	}
	environment := value.NewDict(len(job.Environment))
	for name, v := range job.Environment {
		environment.Set(name, v)
	}
	settings := p.settings(access.Resolve(job, access.Runner{}))
	description := Describe(p.Task, false)
	description.Set("resolved", p.plugin.Module)
	keywords := value.Field[*value.Dict](description, "keywords")
	keywords.Update(settings.Filter(func(name string, _ any) bool { return name != "timeout" }))
	keywords.Update(value.DictOf(
		"name", p.Task.Name(s), "action", p.Task.ModuleFor(s), "args", p.withTrust(args),
		"collections", value.ListOf(p.Task.Collections()), "environment", value.NewList(environment),
		"module_defaults", value.ListOf(p.run.ModuleDefaults), "delegate_to", pyvalue.OrNone(p.run.Delegate),
		"check_mode", p.run.Check, "diff", p.run.Diff, "no_log", p.run.NoLog, "timeout", int(p.run.Timeout),
		"async", p.run.Async, "poll", k.Int("poll", 15), "delegate_facts", k.Bool("delegate_facts", false),
		"run_once", k.Bool("run_once", false), "ignore_errors", k.Bool("ignore_errors", false),
	))
	return value.DictOf(
		"name", p.plugin.Name, "description", description, "access", settings, "refusal", refusal, "flags", Flags(p.runner.World),
		"search_path", value.ListOf(s.SearchPath()), "basedir", cmp.Or(scope.PlayDir(s), p.runner.World.PlaybookDir),
	)
}

// settings returns the connection and become settings, under the names of Ansible's PlayContext.
func (p *pluginRun) settings(a record.Access) *value.Dict {
	c, as := a.Connection, a.Become
	address := cmp.Or(c.Host, access.Variables{Lookup: p.target().Setting}.Address(), p.run.Delegate, p.Host)
	all := value.DictOf(
		"connection", c.Type, "remote_addr", address, "port", c.Port, "remote_user", c.User, "password", c.Password,
		"private_key_file", c.PrivateKeyFile, "timeout", int(c.Timeout), "executable", c.Shell, "remote_tmp", c.RemoteTmp,
		"ssh_args", c.SSHArgs, "ssh_common_args", c.SSHCommonArgs, "ssh_extra_args", c.SSHExtraArgs,
		"become_method", as.Method, "become_user", as.User, "become_pass", as.Password,
	).Filter(func(_ string, v any) bool { return value.Truthy(v) })
	all.Set("become", access.IsEnabled(as))
	return all
}

func (p *pluginRun) target() *scope.Scope {
	return cmp.Or(p.run.DelegateScope, p.run.Scope)
}

// withTrust marks the texts that stand in the task as they are, which a plugin may evaluate as expressions.
func (p *pluginRun) withTrust(args *value.Dict) any {
	written := map[string]bool{}
	value.AnyLeaf(p.prepared.RawArgs(), func(leaf any) bool {
		if text, isText := leaf.(string); isText && !value.HoldsJinja(text) {
			written[text] = true
		}
		return false
	})
	return value.MapLeaves(args, func(leaf any) any {
		if text, isText := leaf.(string); isText && written[text] {
			return plugin.Tagged{Tag: "written", Content: text}
		}
		return leaf
	})
}
