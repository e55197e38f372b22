package payload

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// anyPython stands for the interpreter that Ansible would discover.
const anyPython = `"$(command -v python3 || command -v python || echo python3)"`

// runProgram makes the job of a module that is a program of its own, and needs no zip unless it is async.
func (d *draft) runProgram(module namedModule) error {
	command, err := d.programCommand(module, d.args)
	if err != nil {
		return err
	}
	if d.Async > 0 {
		return d.runPython("program", value.DictOf("command", command))
	}
	d.job.Shell = &record.Shell{Command: command, JSON: true}
	return nil
}

// programCommand attaches a module and its arguments to the job, and returns the command that runs it.
func (d *draft) programCommand(module namedModule, args *value.Dict) (string, error) {
	arguments, err := d.programArguments(module, args)
	if err != nil {
		return "", err
	}
	name, source := path.Base(module.File.Path), module.Source
	words := []string{attachedPath(name)}
	if module.Style == modules.JSONArgs {
		d.attachData(name, []byte(strings.ReplaceAll(string(source), modules.JSONArgsMarker, string(arguments))))
	} else {
		if _, err := d.attachFile(name, module.File.Path, false); err != nil {
			return "", err
		}
		d.attachData(name+".args", arguments)
		words = append(words, attachedPath(name+".args"))
	}
	if shebang := module.Shebang(); module.Style != modules.Binary {
		interpreter, err := d.interpreter(shebang[0])
		if err != nil {
			return "", err
		}
		words = slices.Concat([]string{cmp.Or(interpreter, d.python())}, each.Map(shebang[1:], shquote.Quote), words)
	}
	return strings.Join(words, " "), nil
}

func (d *draft) programArguments(module namedModule, given *value.Dict) ([]byte, error) {
	settings, err := d.moduleSettings()
	if err != nil {
		return nil, err
	}
	all := value.DictOf("check_mode", d.Check, "no_log", d.NoLog, "debug", false, "diff", d.Diff, "verbosity", 0,
		"module_name", module.name, "shell_executable", "/bin/sh",
		"remote_tmp", remoteTmp(d.job))
	all.Update(settings)
	args := given.Clone()
	for name, v := range all.All() {
		args.Set("_ansible_"+name, v)
	}
	if module.Style != modules.KeyValue {
		return pythonJSON.Append(nil, args)
	}
	var pairs []byte
	for name, v := range args.All() {
		pairs = fmt.Appendf(pairs, "%s=%s ", shquote.Quote(name), shquote.Quote(value.Str(v)))
	}
	return pairs, nil
}

// pythonJSON is what json.dumps writes by default.
var pythonJSON = value.JSONStyle{ItemSeparator: ", ", KeySeparator: ": ", ASCII: true}

// interpreter returns what runs a module whose first line names a program.
// It returns "" for plain python, which means the host's own.
func (d *draft) interpreter(program string) (string, error) {
	name := path.Base(program)
	if name == "python" {
		return "", nil
	}
	override, err := d.setting("ansible_" + name + "_interpreter")
	return cmp.Or(override, shquote.Quote(program)), err
}

func (d *draft) python() string {
	if python := resolved(d.job).Connection.Python; python != "" && !strings.HasPrefix(python, "auto") {
		return python
	}
	return anyPython
}

func attachedPath(name string) string {
	return `"$FLEETPIPE_FILES"/` + shquote.Quote(name)
}

func (d *draft) fileNames() *value.List {
	return value.ListOf(each.Map(d.job.Files, func(file record.File) string { return file.Name }))
}
