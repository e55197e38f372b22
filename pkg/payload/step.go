package payload

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/bundle"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxInlineSize bounds the files of a job that has to fit one line.
const maxInlineSize = 64 << 20

// step is the making of one job. An action fills in the job, or sets the result.
type step struct {
	*Task
	Run
	args     *value.Dict // the step's own copy
	job      *record.Job
	result   *value.Dict
	factsUse record.FactsUse // of the result
	// usedVault says that a vaulted file went into the job.
	usedVault bool
}

func (s *step) build() (err error) {
	if !s.action.local {
		s.job = &record.Job{
			Module: s.call.Module, Args: s.args, Defaults: s.builder.options.Defaults, Delegate: s.Delegate,
			Check: s.Check, Diff: s.Diff, NoLog: s.NoLog, Timeout: s.Timeout,
		}
		if err := s.setAccess(); err != nil {
			return err
		}
		if err := s.setEnvironment(); err != nil {
			return err
		}
	}
	if err := s.action.build(s); err != nil || s.result != nil {
		return err
	}
	if s.builder.options.Redact {
		s.redactJob()
	} else if s.builder.options.Inline {
		return inlineFiles(s.job.Files)
	}
	return nil
}

// finish ends the step on the controller.
func (s *step) finish(pairs ...any) error {
	s.result = value.DictOf(pairs...)
	return nil
}

// skip ends a step that cannot be checked.
func (s *step) skip(phrase string) error {
	s.result = skipped(phrase)
	return nil
}

// skipped is the result of an action that did not get as far as its module.
func skipped(message string) *value.Dict {
	return value.DictOf("skipped", true, "msg", message, "changed", false, record.FinalFlag, true)
}

func (s *step) outcome() record.Outcome {
	for _, flag := range []string{"failed", "changed"} {
		if !s.result.Has(flag) {
			s.result.Set(flag, false)
		}
	}
	outcome := record.OutcomeOf(s.result)
	outcome.FactsUse = s.factsUse
	if s.builder.options.Redact && s.Scope.UsedSecret() {
		outcome.Result = value.DictOf("censored", mask, "changed", false)
	}
	return outcome
}

// target returns the variables of the host that the job runs on.
func (s *step) target() *scope.Scope {
	return cmp.Or(s.DelegateScope, s.Scope)
}

func (s *step) setEnvironment() error {
	for _, definition := range flatten(s.Environment) {
		rendered, err := s.Scope.Render(definition)
		if errors.Is(err, scope.ErrOmitted) || s.awaitsFacts(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("environment: %w", err)
		}
		for _, item := range flatten([]any{rendered}) {
			settings, ok := item.(*value.Dict)
			if !ok && value.Truthy(item) {
				s.warn("skipping an environment that is " + value.TypeName(item) + ", not a dict")
			}
			for name, v := range settings.All() {
				if s.job.Environment == nil {
					s.job.Environment = map[string]string{}
				}
				s.job.Environment[name] = value.Str(v)
			}
		}
	}
	return nil
}

// awaitsFacts reports whether err only says that the facts which this task gathers are not there yet.
// A play's environment often extends the PATH in them.
func (s *step) awaitsFacts(err error) bool {
	return scope.IsUndefined(err) && slices.Contains([]string{"setup", "gather_facts"}, s.Builtin()) &&
		strings.Contains(err.Error(), "env")
}

// runHelpers makes a job of the action's modules, with its half on the host deciding which to run.
func (s *step) runHelpers(plan *value.Dict) error {
	named := make([]namedModule, len(s.action.modules))
	for i, name := range s.action.modules {
		var err error
		if named[i], err = s.legacy(name); err != nil {
			return err
		}
	}
	return s.runPython(s.action.host, plan, named...)
}

// runHelper makes a job of one module that an action passes the task on to.
func (s *step) runHelper(name string) error {
	module, err := s.legacy(name)
	if err != nil {
		return err
	}
	return s.runModule(module)
}

// namedModule is a module with the name by which it knows itself in its messages.
type namedModule struct {
	name string
	*modules.Module
}

func (s *step) legacy(name string) (namedModule, error) {
	module, err := s.helper(name)
	if !strings.Contains(name, ".") {
		name = content.Legacy + "." + name
	}
	return namedModule{name, module}, err
}

func (s *step) runModule(module namedModule) error {
	if module.Style != modules.Python {
		return s.runProgram(module)
	}
	if words := module.Shebang(); len(words) > 0 {
		interpreter, err := s.interpreter(words[0])
		if err != nil {
			return err
		}
		if interpreter != "" {
			s.job.Connection.Python = strings.Join(append([]string{interpreter}, words[1:]...), " ")
		}
	}
	return s.runPython("", &value.Dict{}, module)
}

// runPython gives the job its payload. The plan is described in the launcher.
func (s *step) runPython(host string, plan *value.Dict, named ...namedModule) error {
	members, imports := make([]*modules.Module, len(named)), value.NewDict(len(named))
	for i, module := range named {
		members[i] = module.Module
		imports.Set(module.name, module.Import)
	}
	zip, err := s.pack(host, s.Async > 0, members)
	if err != nil {
		return err
	}
	settings, err := s.moduleSettings()
	if err != nil {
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
	s.job.Payload = &record.Payload{
		Digest: zip.Digest, Entry: bundle.Entry, Plan: plan, Preload: zip.Preload, Runtime: zip.Runtime,
		MinPython: minPython(s.builder.finder.Content.Minor()),
	}
	validate, _ := s.job.Args.Get("validate")
	s.job.Payload.Tidy = zip.Tidy && s.Async == 0 && validate == nil
	if s.builder.options.Inline || !zip.Cached {
		s.job.Payload.Data = zip.Data
	}
	if s.Async > 0 {
		return s.planAsync(plan)
	}
	return nil
}

func (s *step) planAsync(plan *value.Dict) error {
	files := value.NewList()
	for _, file := range s.job.Files {
		files.Items = append(files.Items, file.Name)
	}
	dir, err := s.asyncDir()
	plan.Set("async", value.DictOf("limit", s.Async, "dir", dir, "files", files))
	return err
}

func (s *step) asyncDir() (string, error) {
	dir, err := s.setting("ansible_async_dir")
	return cmp.Or(dir, s.builder.options.Config.String(ansiblecfg.Defaults("async_dir", "ANSIBLE_ASYNC_DIR", "~/.ansible_async"))), err
}

func (s *step) moduleSettings() (*value.Dict, error) {
	shell, err := s.setting("ansible_shell_executable")
	shell = cmp.Or(shell, s.builder.options.Config.String(ansiblecfg.Defaults("executable", "ANSIBLE_EXECUTABLE", "")))
	if shell == "" {
		return s.builder.settings, err
	}
	settings := s.builder.settings.Clone()
	settings.Set("shell_executable", shell)
	return settings, err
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
