package payload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/bundle"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// ErrNoModule is in the error for a name that no module has.
var ErrNoModule = content.ErrNotFound

// ErrUnsupported is in the error for a module that needs Windows, or an action plugin where none can run.
var ErrUnsupported = content.ErrUnsupported

// Call is a module call as it was written.
type Call struct {
	Module string
	// Args is nil, a dict of definitions, or text: name=value pairs, a command, or one
	// expression that gives a dict. As everywhere, only a [*value.Template] is rendered.
	Args     any
	BaseArgs any // the args keyword, which Args overrides: a dict, or a template that gives one
	// Words, if not nil, is the command line of command, shell, raw or script. They are neither rendered nor split.
	Words []string
	// Stdin, if not empty, is the path of a file for such a command to read.
	Stdin       string
	Collections []string // where to look for a short name first
	File        string
	Line        int
}

// Run is one host's view of a task, or one loop item's.
type Run struct {
	Name  string // the task's name; the module's if empty
	Scope *vars.Scope
	// Delegate names the host to run on instead, and DelegateScope holds its variables.
	Delegate      string
	DelegateScope *vars.Scope
	Access        record.Access // from keywords and flags; variables beat it

	// Environment and ModuleDefaults hold those keywords' definitions, the outermost first.
	Environment    []any
	ModuleDefaults []any

	Check, Diff, NoLog bool
	Timeout            float64 // seconds
	// Async, if not zero, is the time limit in seconds of a module that is only started.
	// The job's result has the ansible_job_id to ask async_status about.
	Async int
}

// Task is a call that is known to be sound. It is safe for concurrent use.
type Task struct {
	builder *Builder
	call    Call
	module  *modules.Module
	action  action
	layers  []any // the arguments, lowest first: dicts of definitions, and templates that give dicts
	stdin   source
	flaw    error

	helpers  once.Map[string, *modules.Module] // by name
	bundles  once.Map[string, *bundle.Bundle]  // by the names of what is packed
	warnings once.Warnings
}

// Prepare finds a call's module and splits its arguments. It refuses what no host could run.
func (b *Builder) Prepare(call Call) (*Task, error) {
	t := &Task{builder: b, call: call}
	if err := t.prepare(); err != nil {
		return nil, diag.Place{File: call.File, Line: call.Line}.Wrap(err)
	}
	return t, nil
}

func (t *Task) prepare() (err error) {
	if t.module, err = t.builder.finder.Find(t.call.Module, t.call.Collections); err != nil {
		return err
	}
	if err := t.builder.rejected.check(append([]string{t.call.Module}, t.module.Names...)); err != nil {
		return err
	}
	t.action = action{build: buildModule, async: true}
	if t.module.Action != "" {
		t.action = actions()[t.module.Action]
	}
	if t.module.Plugin.Path != "" {
		if t.action, err = t.pluginAction(); err != nil {
			return err
		}
	}
	for _, name := range t.action.modules {
		if _, err := t.helper(name); err != nil {
			return fmt.Errorf("%s cannot run: %w", t.call.Module, err)
		}
	}
	if err := t.splitArgs(); err != nil {
		return err
	}
	return t.prepareCommand()
}

// helper finds a module that an action runs. As in Ansible, one in a library directory comes first.
func (t *Task) helper(name string) (*modules.Module, error) {
	return t.helpers.Get(name, func() (*modules.Module, error) { return t.builder.finder.FindFile(name) })
}

// warn says something once, however many hosts it holds for.
func (t *Task) warn(message string) {
	t.warnings.WarnAt(t.builder.options.Log, diag.Place{File: t.call.File, Line: t.call.Line}, message)
}

// Flaw returns the error that every run of the task will end in, if that is known.
// Prepare does not refuse such a task, since Ansible accepts one that is never reached.
func (t *Task) Flaw() error {
	return t.flaw
}

// Builtin returns the short name of the module if it is one of ansible-core's, or else "".
func (t *Task) Builtin() string {
	if short, ok := fqcn.BuiltinName(t.module.Name()); ok {
		return short
	}
	return ""
}

// NeedsPlay reports whether the task acts on a running play, as include_tasks, add_host and meta do.
// Such a task has arguments but no job.
func (t *Task) NeedsPlay() bool {
	return t.action.play != nil
}

// PlayAction tells package play how to carry out the task. It is zero unless the task needs a play.
func (t *Task) PlayAction() playaction.Action {
	return *cmp.Or(t.action.play, &playaction.Action{})
}

// Build returns a host's job, or no job and the outcome if the task needs no host.
// An error means that the task could not even start there: most often a template failed.
func (t *Task) Build(run Run) (*record.Job, record.Outcome, error) {
	if t.NeedsPlay() || t.Plugin() != nil {
		return nil, record.Outcome{}, fmt.Errorf("%s works only in a playbook", t.call.Module)
	}
	if run.Async > 0 && !t.action.async {
		return nil, record.Outcome{}, phrase.Errorf(phrase.NoAsync, t.call.Module)
	}
	args, err := t.Args(run)
	if err != nil {
		return nil, record.Outcome{}, err
	}
	d := &draft{Task: t, Run: run, args: args}
	if err := d.build(); err != nil {
		return nil, record.Outcome{}, err
	}
	if d.result != nil {
		return nil, d.outcome(), nil
	}
	d.job.Task = cmp.Or(run.Name, t.call.Module)
	return d.job, record.Outcome{}, nil
}

// Files lists the paths in the task's zip, for a host about which nothing is known.
func (t *Task) Files() ([]string, error) {
	var members []*modules.Module
	if t.module.Action == "" {
		members = append(members, t.module)
	}
	for _, name := range slices.Concat(t.action.modules, t.action.backends) {
		if module, err := t.helper(name); err == nil {
			members = append(members, module)
		}
	}
	if len(members) == 0 && t.action.host == "" || len(members) > 0 && members[0].Style != modules.Python {
		return nil, fmt.Errorf("%s has no zip, since it runs no Python module", t.call.Module)
	}
	zip, err := t.pack(t.action.host, false, members)
	if err != nil {
		return nil, err
	}
	return bundle.Files(zip.Data)
}

// pack zips modules with the host's half of an action, if there is one.
func (t *Task) pack(host string, async bool, members []*modules.Module) (*bundle.Bundle, error) {
	var extras []string
	if host != "" {
		extras = append(extras, host)
	}
	if async {
		extras = append(extras, "background")
	}
	key := strings.Join(extras, " ")
	for _, module := range members {
		if module.Style != modules.Python {
			return nil, fmt.Errorf("%s cannot work through %s, which is not a Python module", t.call.Module, module.File.Path)
		}
		key += " " + module.Import
		if module.Import == commandModule {
			extras = append(extras, "relay")
		}
	}
	return t.bundles.Get(key, func() (*bundle.Bundle, error) { return t.builder.pack(extras, members) })
}

// RawArgs returns the arguments that are written out, before any rendering.
func (t *Task) RawArgs() *value.Dict {
	args := &value.Dict{}
	for _, layer := range t.layers {
		if written, ok := layer.(*value.Dict); ok {
			args.Update(written)
		}
	}
	return args
}
