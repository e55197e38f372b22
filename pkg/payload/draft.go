package payload

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxInlineSize bounds the files of a job that has to fit one line.
const maxInlineSize = 64 << 20

// draft is one host's job while it is being built. An action fills in the job, or sets a result instead.
type draft struct {
	*Task
	Run
	args     *value.Dict // a copy, which an action may change
	job      *record.Job
	result   *value.Dict
	factsUse record.FactsUse // of the result
	// usedVault says that a vaulted file went into the job.
	usedVault bool
}

func (d *draft) build() (err error) {
	if !d.action.local {
		d.job = &record.Job{
			Module: d.call.Module, Args: d.args, Defaults: d.builder.options.Defaults, Delegate: d.Delegate,
			Check: d.Check, Diff: d.Diff, NoLog: d.NoLog, Timeout: d.Timeout,
		}
		if err := d.setAccess(); err != nil {
			return err
		}
		if err := d.setEnvironment(); err != nil {
			return err
		}
	}
	if err := d.action.build(d); err != nil || d.result != nil {
		return err
	}
	if err := d.attachStdin(); err != nil {
		return err
	}
	if d.builder.options.Redact {
		d.redactJob()
	} else if d.builder.options.Inline {
		return inlineFiles(d.job.Files)
	}
	return nil
}

// finish ends the task on the controller.
func (d *draft) finish(pairs ...any) error {
	d.result = value.DictOf(pairs...)
	return nil
}

// skip ends a task that has no check mode.
func (d *draft) skip(message string) error {
	d.result = skipped(message)
	return nil
}

// skipped is the result of an action that did not get as far as its module.
func skipped(message string) *value.Dict {
	return value.DictOf("skipped", true, "msg", message, "changed", false, record.FinalFlag, true)
}

func (d *draft) outcome() record.Outcome {
	for _, flag := range []string{"failed", "changed"} {
		if !d.result.Has(flag) {
			d.result.Set(flag, false)
		}
	}
	outcome := record.OutcomeOf(d.result)
	outcome.FactsUse = d.factsUse
	if d.builder.options.Redact && d.Scope.UsedSecret() {
		outcome.Result = value.DictOf("censored", mask, "changed", false)
	}
	return outcome
}

// target returns the variables of the host that the job runs on.
func (d *draft) target() *scope.Scope {
	return cmp.Or(d.DelegateScope, d.Scope)
}

// runPlan makes a job of the action's modules, with its half on the host deciding which to run.
func (d *draft) runPlan(plan *value.Dict) error {
	named, err := each.Try(d.action.modules, d.legacy)
	if err != nil {
		return err
	}
	return d.runPython(d.action.host, plan, named...)
}

// handOverTo makes a job of one module that an action passes the task on to.
func (d *draft) handOverTo(name string) error {
	module, err := d.legacy(name)
	if err != nil {
		return err
	}
	return d.runModule(module)
}

// namedModule is a module with the name by which it knows itself in its messages.
type namedModule struct {
	name string
	*modules.Module
}

// legacy finds a module that an action runs, under the name that Ansible gives it then.
func (d *draft) legacy(name string) (namedModule, error) {
	module, err := d.helper(name)
	if !strings.Contains(name, ".") {
		name = fqcn.Legacy + "." + name
	}
	return namedModule{name, module}, err
}

func (d *draft) runModule(module namedModule) error {
	if module.Style != modules.Python {
		return d.runProgram(module)
	}
	if words := module.Shebang(); len(words) > 0 {
		interpreter, err := d.interpreter(words[0])
		if err != nil {
			return err
		}
		if interpreter != "" {
			d.job.Connection.Python = strings.Join(append([]string{interpreter}, words[1:]...), " ")
		}
	}
	return d.runPython("", &value.Dict{}, module)
}

func inlineFiles(files []record.File) (err error) {
	var total int64
	for i, file := range files {
		total += file.Size
		if total > maxInlineSize {
			return fmt.Errorf("the task's files are too large to put inline: the limit is %d MiB", maxInlineSize>>20)
		}
		if file.Path != "" {
			if files[i].Data, err = os.ReadFile(file.Path); err != nil {
				return err
			}
			files[i].Path = ""
		}
	}
	return nil
}
