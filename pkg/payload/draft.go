package payload

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/bundle"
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
	if err := d.feed(); err != nil {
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
func (d *draft) skip(phrase string) error {
	d.result = skipped(phrase)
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

func (d *draft) setEnvironment() error {
	for _, definition := range flatten(d.Environment) {
		rendered, err := d.renderEnvironment(definition)
		if errors.Is(err, scope.ErrOmitted) {
			continue
		} else if err != nil {
			return fmt.Errorf("environment: %w", err)
		}
		settings, ok := rendered.(*value.Dict)
		if !ok && value.Truthy(rendered) {
			d.warn("skipping an environment that is " + value.TypeName(rendered) + ", not a dict")
		}
		for name, v := range settings.All() {
			if d.job.Environment == nil {
				d.job.Environment = map[string]string{}
			}
			d.job.Environment[name] = value.Str(v)
		}
	}
	return nil
}

// renderEnvironment leaves out of a mapping each entry that needs ansible_env before facts give it.
// A play's environment often extends the PATH there, and applies to the gathering too.
func (d *draft) renderEnvironment(definition any) (any, error) {
	entries, isMapping := definition.(*value.Dict)
	if !isMapping {
		return d.Scope.Render(definition)
	}
	rendered := value.NewDict(entries.Len())
	for name, entry := range entries.Pairs() {
		v, err := d.Scope.Render(entry)
		if err == nil {
			rendered.Store(name, v)
		} else if !errors.Is(err, scope.ErrOmitted) && !strings.Contains(jinja.MissingName(err), "ansible_env") {
			return nil, err
		}
	}
	return rendered, nil
}

// runHelpers makes a job of the action's modules, with its half on the host deciding which to run.
func (d *draft) runHelpers(plan *value.Dict) error {
	named, err := each.Try(d.action.modules, d.legacy)
	if err != nil {
		return err
	}
	return d.runPython(d.action.host, plan, named...)
}

// runHelper makes a job of one module that an action passes the task on to.
func (d *draft) runHelper(name string) error {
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

func (d *draft) legacy(name string) (namedModule, error) {
	module, err := d.helper(name)
	if !strings.Contains(name, ".") {
		name = content.Legacy + "." + name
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

// runPython gives the job its payload. The plan is described in the launcher.
func (d *draft) runPython(host string, plan *value.Dict, named ...namedModule) error {
	members, imports := make([]*modules.Module, len(named)), value.NewDict(len(named))
	for i, module := range named {
		members[i] = module.Module
		imports.Set(module.name, module.Import)
	}
	zip, err := d.pack(host, d.Async > 0, members)
	if err != nil {
		return err
	}
	settings, err := d.moduleSettings()
	if err != nil {
		return err
	}
	if err := d.planOpenFiles(plan); err != nil {
		return err
	}
	plan.Set("modules", imports)
	plan.Set("settings", settings)
	if host != "" {
		plan.Set("action", host)
	}
	if zip.Respawns {
		plan.Set("respawns", true)
	}
	if len(zip.Shortcuts) > 0 {
		plan.Set("shortcuts", shortcutsOf(zip, members))
	}
	d.job.Payload = &record.Payload{
		Digest: zip.Digest, Entry: bundle.Entry, Plan: plan, Preload: zip.Preload, Runtime: zip.Runtime,
		MinPython: minPython(d.builder.finder.Content.Minor()),
	}
	validate, _ := d.job.Args.Get("validate")
	d.job.Payload.Tidy = zip.Tidy && d.Async == 0 && validate == nil && !plan.Has("open_files")
	if d.builder.options.Inline || !zip.Cached {
		d.job.Payload.Data = zip.Data
	}
	if d.Async > 0 {
		return d.planAsync(plan)
	}
	return nil
}

func shortcutsOf(zip *bundle.Bundle, members []*modules.Module) *value.Dict {
	shortcuts := &value.Dict{}
	for _, module := range members {
		if name, found := zip.Shortcuts[module.Import]; found {
			shortcuts.Set(module.Import, name)
		}
	}
	return shortcuts
}

func (d *draft) planAsync(plan *value.Dict) error {
	dir, err := d.asyncDir()
	plan.Set("async", value.DictOf("limit", d.Async, "dir", dir, "files", d.fileNames()))
	return err
}

func (d *draft) asyncDir() (string, error) {
	dir, err := d.setting("ansible_async_dir")
	return cmp.Or(dir, d.builder.options.Config.String(setting.Of("shell.sh.async_dir"))), err
}

// minPython returns the oldest Python that the modules of a minor version of ansible-core run on.
func minPython(minor int) string {
	switch {
	case minor >= 20:
		return "3.9"
	case minor >= 18:
		return "3.8"
	case minor == 17:
		return "3.7"
	}
	return "3.6"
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
