package payload

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildCommand(d *draft) error {
	// The module of an older ansible-core leaves cmd to the controller.
	if cmd, given := d.args.Get("cmd"); given && d.builder.finder.Content.Minor() < 20 {
		if d.text(kv.RawParams) != "" {
			return phrase.Errorf(phrase.Exclusive, kv.RawParams+"|cmd")
		}
		d.drop("cmd")
		d.args.Set(kv.RawParams, cmd)
	}
	return d.handOverTo("command")
}

func buildShell(d *draft) error {
	if d.args.Has("expand_argument_vars") { // the module would take it, but a shell expands them anyway
		return phrase.Errorf(phrase.Unsupported, "shell", "expand_argument_vars")
	}
	d.args.Set("_uses_shell", true)
	return buildCommand(d)
}

func buildRaw(d *draft) error {
	if d.Check {
		return d.finish("skipped", true)
	}
	command := d.text(kv.RawParams)
	if strings.TrimSpace(command) == "" {
		return errors.New("raw needs a command")
	}
	if shell := d.text("executable"); shell != "" {
		command = shell + " -c " + shquote.Quote(command)
	}
	if len(d.job.Environment) > 0 {
		d.warn("raw runs without the task's environment")
		d.job.Environment = nil
	}
	d.job.Shell = &record.Shell{Command: command}
	return nil
}

func buildScript(d *draft) error {
	if err := d.allowOnly(kv.RawParams, "cmd", "creates", "removes", "chdir", "executable", "decrypt"); err != nil {
		return err
	}
	switch text, cmd := d.text(kv.RawParams), d.text("cmd"); {
	case text == "" && cmd == "":
		return diag.WithHint(phrase.Errorf(phrase.NeedsOneOf, kv.RawParams+", cmd"), "name the script, as free text or in cmd")
	case text != "" && cmd != "":
		return phrase.Errorf(phrase.Exclusive, kv.RawParams+"|cmd")
	}
	shell := &record.Shell{}
	d.job.Shell = shell
	if file := d.text("creates"); file != "" {
		answerIf(shell, "test -e "+shquote.Quote(file), skipped(fmt.Sprintf(phrase.CreatesExists, file)))
	}
	if file := d.text("removes"); file != "" {
		answerIf(shell, "test ! -e "+shquote.Quote(file), skipped(fmt.Sprintf(phrase.RemovesAbsent, file)))
	}
	command, err := d.scriptCommand()
	switch {
	case err != nil:
		return err
	case !d.Check:
		shell.Command += command
	case len(shell.Answers) == 0:
		return d.skip(phrase.NoCheckScript)
	default:
		answerIf(shell, "true", value.DictOf("changed", true, "failed", false))
	}
	return nil
}

// answerIf makes a command end with a ready result if a test holds.
func answerIf(shell *record.Shell, test string, result *value.Dict) {
	if shell.Answers == nil {
		shell.Answers = map[string]*value.Dict{}
	}
	line := fmt.Sprint("fleetpipe-answer-", len(shell.Answers))
	shell.Answers[line] = result
	shell.Command += fmt.Sprintf("if %s; then echo; echo %s; exit; fi; ", test, line)
}

func (d *draft) scriptCommand() (string, error) {
	name, arguments := firstWord(strings.TrimSpace(cmp.Or(d.text(kv.RawParams), d.text("cmd"))))
	file, err := d.attachNamed(name, path.Base(name))
	if err != nil {
		return "", err
	}
	command := strings.TrimSpace(d.text("executable")+" "+attachedPath(file.Name)) + arguments
	dir := d.text("chdir")
	if dir == "" {
		return command, nil
	}
	if !path.IsAbs(dir) {
		return "", fmt.Errorf("chdir %s must be an absolute path", dir)
	}
	return "cd " + shquote.Quote(dir) + " && " + command, nil
}

// firstWord takes one word off a command line, as a shell would.
func firstWord(line string) (word, rest string) {
	var text strings.Builder
	var open byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && open != '\'' && i+1 < len(line):
			i++
			text.WriteByte(line[i])
		case open == 0 && (c == '"' || c == '\''):
			open = c
		case open != 0 && c == open:
			open = 0
		case open == 0 && strings.IndexByte(" \t\n", c) >= 0:
			return text.String(), " " + line[i+1:]
		default:
			text.WriteByte(c)
		}
	}
	return text.String(), ""
}
