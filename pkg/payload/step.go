package payload

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// pluginAction returns the action of a task that a Python plugin carries out, or why that cannot be.
func (t *Task) pluginAction() (action, error) {
	err := errNeedsPlay
	if check := t.builder.options.CheckPlugins; check != nil {
		err = check()
	}
	if err != nil {
		return action{}, unsupported{fmt.Errorf("%s needs the action plugin %s, but %w", t.call.Module, t.module.Plugin.Path, err)}
	}
	// One that takes the place of a built-in action takes its arguments in the same way.
	usual := actions()[fqcn.Short(t.module.Name())]
	source, _ := os.ReadFile(t.module.Plugin.Path) // running it reports an error
	keepsWords := usual.keepsWords || bytes.Contains(source, []byte("supports_raw_params = True"))
	return action{build: func(*draft) error { return nil }, freeForm: usual.freeForm, keepsWords: keepsWords}, nil
}

var errNeedsPlay = diag.WithHint(errors.New("such plugins run only in a playbook"), "put the task in one, and use play-run")

// unsupported makes an error count as ErrUnsupported, and keeps its words.
type unsupported struct{ error }

func (u unsupported) Unwrap() []error { return []error{u.error, ErrUnsupported} }

// Plugin is for package play. It returns the Python plugin that carries out the task, or nil.
func (t *Task) Plugin() *playaction.Plugin {
	found := t.module.Plugin
	if found.Path == "" {
		return nil
	}
	return &playaction.Plugin{Name: fqcn.Display(found.Names[0]), File: found.Path, Module: t.module.Name()}
}

// BuildStep is for package play. It returns the job of one thing that the task's plugin does on the host.
func (t *Task) BuildStep(run Run, step playaction.Step) (*record.Job, error) {
	d := &draft{Task: t, Run: run, args: step.Args.Clone()}
	if err := d.build(); err != nil {
		return nil, err
	}
	d.job.Task = run.Name
	return d.job, d.runStep(step)
}

func (d *draft) runStep(step playaction.Step) error {
	if step.Module != "" {
		return d.runBare(step.Module, step.Lenient)
	}
	d.job.Shell = &record.Shell{Command: step.Command}
	if len(step.Input) > 0 {
		input := d.attachData("input", step.Input)
		d.job.Shell.Command = "exec <" + attachedPath(input.Name) + "\n" + step.Command
	}
	return nil
}

// runBare runs a module by itself, whatever action a task of that name would go through.
func (d *draft) runBare(name string, isLenient bool) error {
	module, err := d.helpers.Get(name+" in "+strings.Join(d.call.Collections, " "), func() (*modules.Module, error) {
		return d.builder.finder.FindFile(name, d.call.Collections...)
	})
	if err != nil {
		return err
	}
	if err := d.runModule(namedModule{name, module}); err != nil {
		return err
	}
	if isLenient && d.job.Payload != nil {
		settings := value.Field[*value.Dict](d.job.Payload.Plan, "settings").Clone()
		settings.Set("ignore_unknown_opts", true)
		d.job.Payload.Plan.Set("settings", settings)
	}
	return nil
}
