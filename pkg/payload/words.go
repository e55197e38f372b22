package payload

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// stdinName is the name of a command's input among its job's files.
	stdinName = ".fleetpipe-stdin"
	// commandModule is the module whose input and output the launcher can reach.
	commandModule = "ansible.modules.command"
)

// RunsCommand reports whether the task is one of command, shell, raw and script.
func (t *Task) RunsCommand() bool {
	return slices.Contains([]string{"command", "shell", "raw", "script"}, t.module.Action)
}

// prepareCommand checks the call's Words and Stdin, and turns the words into arguments.
func (t *Task) prepareCommand() (err error) {
	if (t.call.Words != nil || t.call.Stdin != "") && !t.RunsCommand() {
		return diag.WithHint(fmt.Errorf("%s takes neither words nor input", t.call.Module), "those are for command, shell, raw and script")
	}
	if t.call.Stdin != "" {
		if t.stdin, err = t.builder.sources.readInput(t.call.Stdin); err != nil {
			return err
		}
	}
	if t.call.Words == nil {
		return nil
	}
	if slices.ContainsFunc([]string{kv.RawParams, "cmd", "argv"}, t.RawArgs().Has) {
		return errors.New("the command is given both as words and in the arguments")
	}
	t.layers = append(t.layers, t.wordArgs())
	return nil
}

func (t *Task) wordArgs() *value.Dict {
	if t.module.Action == "command" {
		argv := value.ListOf(t.call.Words)
		if t.builder.finder.Content.Minor() < 16 { // it always expands $NAME and ~, but quotes words for a shell
			return value.DictOf("argv", argv, "_uses_shell", true)
		}
		return value.DictOf("argv", argv, "expand_argument_vars", false)
	}
	return value.DictOf(kv.RawParams, strings.Join(each.Map(t.call.Words, shquote.Quote), " "))
}

// readInput leaves a file on the disk, and holds in memory what a pipe gives.
func (c *sources) readInput(path string) (source, error) {
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() || info.IsDir() {
		return c.read(path, false)
	}
	pipe, err := os.Open(path)
	if err != nil {
		return source{}, textfile.Failed(path, err)
	}
	defer pipe.Close()
	data, err := io.ReadAll(io.LimitReader(pipe, maxInlineSize+1))
	if len(data) > maxInlineSize {
		err = fmt.Errorf("it gives more than the limit of %d MiB for input that is not a file", maxInlineSize>>20)
	}
	return sourceOf(data), diag.Place{File: path}.Wrap(err)
}

// attachStdin gives the command of a finished job its input. That travels as a file, so it may be large or binary,
// and the host does not log it among the arguments.
func (d *draft) attachStdin() error {
	if d.call.Stdin == "" {
		return nil
	}
	if d.args.Has("stdin") {
		return errors.New("the command has both a stdin argument and a file for its input")
	}
	d.attach(stdinName, d.stdin)
	if d.job.Shell != nil && !d.job.Shell.JSON {
		d.job.Shell.Command = "exec <" + attachedPath(stdinName) + "; " + d.job.Shell.Command
		return nil
	}
	if module, _ := d.helper("command"); module.Import != commandModule { // the job was made of it, so it was found
		return fmt.Errorf("%s takes the place of Ansible's command module, and cannot be given a file as input", module.File.Path)
	}
	d.job.Payload.Plan.Set("stdin", stdinName)
	return nil
}
