// Payload-build turns one task into a self-contained job for each host record.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

type command struct {
	Words []string `arg:"" optional:"" passthrough:"partial" name:"word" help:"After --, a command to run as it is: no Jinja, no splitting."`

	Module string   `group:"Task" name:"module-name" aliases:"module" short:"m" default:"command" placeholder:"NAME" ansible:"DEFAULT_MODULE_NAME" help:"Module to run; command if not given."`
	Args   string   `group:"Task" short:"a" placeholder:"ARGS" ansible:"DEFAULT_MODULE_ARGS" help:"Its arguments: name=value pairs, a command, or a JSON object."`
	When   []string `group:"Task" sep:"none" placeholder:"EXPR" help:"Skip the hosts for which this Jinja expression is false."`
	Env    []string `group:"Task" sep:"none" placeholder:"NAME=VALUE" help:"Set an environment variable for the module."`
	Check  bool     `group:"Task" short:"C" help:"Change nothing; report what would change."`
	Diff   bool     `group:"Task" short:"D" ansible:"DIFF_ALWAYS" help:"Report how files change."`
	NoLog  bool     `group:"Task" ansible:"DEFAULT_NO_LOG" help:"Hide the result."`

	Stdin        string `group:"Task" action:"" placeholder:"FILE" help:"Give the command this file as its input."`
	IgnoreErrors bool   `group:"Task" help:"Let a host on which the task fails go on to later jobs and stages."`

	ModulePath  []string `group:"Modules" short:"M" sep:":" prepends:"" placeholder:"DIR" help:"Look for modules here first."`
	PlaybookDir string   `group:"Modules" placeholder:"DIR" help:"Directory with library, collections, files and templates; the records' own if not given."`
	AnsibleRoot string   `group:"Modules" placeholder:"DIR" help:"Directory of ansible-core; found from ansible on PATH if not given."`

	Keep     bool   `group:"Jobs" xor:"kept" help:"Carry each host record, secrets included, on to a later stage."`
	Register string `group:"Jobs" xor:"registered" placeholder:"NAME" help:"Store the result in this variable; implies --keep."`
	Inline   bool   `group:"Jobs" xor:"inline" help:"Put the zip and the files into each job."`
	Redact   bool   `group:"Jobs" xor:"kept,registered,inline,form" help:"Mask secrets. Such jobs are for reading, and do not run."`
	Emit     string `group:"Jobs" xor:"kept,registered,form" action:"" placeholder:"DIR" help:"Write a self-contained DIR/HOST.py instead of each job."`
	List     bool   `group:"Jobs" xor:"form" action:"" name:"list-files" help:"Print what the module's zip holds, and read no input."`

	cli.ExtraVars  `embed:""`
	cli.Connection `embed:""`
	cli.Vault      `embed:""`
	cli.Plugins    `embed:""`
	cli.Input      `embed:""`
	cli.Output     `embed:""`
	cli.Common     `embed:""`
}

func main() {
	cli.RunProcess(cli.Program{
		Name:    "payload-build",
		Summary: "Turn one task into a self-contained job for each host record.",
		Example: "inv-parse -i localhost, | payload-build -a 'echo {{ inventory_hostname }}' | remote-exec -c local",
		Areas:   []setting.Area{setting.Variables, setting.Modules, setting.Access},
	}, &command{})
}

// AnsibleCore serves --show-config.
func (c *command) AnsibleCore() (root, version string, err error) {
	found, err := payload.FindInstallation(c.AnsibleRoot)
	return found.Root, found.Version, err
}

func (c *command) Run(s *cli.Session) error {
	if err := cmp.Or(c.takeWords(), c.checkStdin(s)); err != nil {
		return err
	}
	if c.Words != nil && !s.Typed("args") {
		c.Args = "" // what was typed beats a setting
	}
	return s.UntilSignal(func() error { return c.build(s) })
}

// takeWords demands the -- before a command. Without it, a stray word would be run, and a command's flag taken for ours.
func (c *command) takeWords() error {
	switch {
	case len(c.Words) == 0:
	case c.Words[0] != "--":
		return diag.WithHint(fmt.Errorf("unexpected argument %s", c.Words[0]), "put -- before a command, or quote it after -a")
	case len(c.Words) == 1:
		return errors.New("no command follows --")
	default:
		c.Words = c.Words[1:]
	}
	return nil
}

func (c *command) checkStdin(s *cli.Session) error {
	var records os.FileInfo
	if file, ok := s.Stdin.(*os.File); ok {
		records, _ = file.Stat() // nil is the same as no file
	}
	if named, _ := os.Stat(c.Stdin); c.Stdin == "-" || os.SameFile(named, records) {
		return diag.WithHint(errors.New("--stdin cannot be standard input, which holds the records"), "name a file, or <(command)")
	}
	return nil
}

func (c *command) build(s *cli.Session) error {
	stage := &payload.Stage{When: c.When, IgnoreErrors: c.IgnoreErrors, Keep: c.Keep, Register: c.Register, ScriptDir: c.Emit}
	options, err := c.options(s, stage)
	if err != nil {
		return err
	}
	if c.List {
		return c.listFiles(s, options)
	}
	stage.Hosts, err = vars.Open(s.Records(), vars.Options{
		Config: s.Ansible, Vault: options.Vault, Log: s.Log, ExtraVars: c.ExtraVars.ExtraVars, PlaybookDir: c.PlaybookDir,
		AnsibleRoot: c.AnsibleRoot, Context: s.Context, Plugins: c.Python(),
		Access: stage.Run.Access, Check: c.Check, Diff: c.Diff, Magic: value.DictOf("ansible_verbosity", s.Verbosity),
	})
	if err != nil {
		return err
	}
	first, records := peek(stage.Hosts.All())
	if first != nil {
		options.PlaybookDir = cmp.Or(c.PlaybookDir, value.Field[string](first.Source, "playbook_dir"))
	}
	if stage.Task, err = c.prepare(options); err != nil {
		return err
	}
	if c.Emit != "" {
		return emitAll(s, records, stage.Convert)
	}
	return s.Map(records, stage.Convert)
}

// emitAll runs a stage that writes scripts. Its work is not for stdout's reader, so losing that is an error.
func emitAll(s *cli.Session, records iter.Seq2[*record.Record, error], act func(*record.Record) (*record.Record, error)) error {
	err := s.Map(records, func(host *record.Record) (result *record.Record, err error) {
		err = s.WriteFiles(func() error {
			result, err = act(host)
			return err
		})
		return result, err
	})
	if errors.Is(err, cli.ErrClosedPipe) {
		return s.Unfinished("stdout was closed")
	}
	return err
}

// options checks the flags, and sorts them into those of the builder and those of each host's run.
func (c *command) options(s *cli.Session, stage *payload.Stage) (options payload.Options, err error) {
	options = payload.Options{
		AnsibleRoot: c.AnsibleRoot, ModuleDirs: c.ModulePath, PlaybookDir: c.PlaybookDir, Config: s.Ansible,
		Verbosity: s.Verbosity, Log: s.Log, Inline: c.Inline || c.Emit != "", Readable: c.Emit != "", Redact: c.Redact,
	}
	if c.Register != "" && !payload.IsVariableName(c.Register) {
		return options, fmt.Errorf("--register: %q is not a valid variable name", c.Register)
	}
	environment := &value.Dict{}
	for _, setting := range c.Env {
		name, text, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			return options, errors.New("--env takes NAME=VALUE")
		}
		environment.Set(name, value.Trusted(text, "", 0))
	}
	stage.Run = payload.Run{Environment: []any{environment}, Check: c.Check, Diff: c.Diff, NoLog: c.NoLog}
	if stage.Run.Access, err = c.AccessForJobs(s); err != nil {
		return options, err
	}
	options.Vault, err = c.Keyring(s)
	return options, err
}

func (c *command) prepare(options payload.Options) (*payload.Task, error) {
	args, err := c.arguments()
	if err != nil {
		return nil, err
	}
	builder, err := payload.NewBuilder(options)
	if err != nil {
		return nil, err
	}
	builder.AddPluginDir(".")
	task, err := builder.Prepare(payload.Call{Module: c.Module, Args: args, Words: c.Words, Stdin: c.Stdin})
	switch {
	case err != nil:
		return nil, err
	case task.NeedsPlay():
		return nil, diag.WithHint(fmt.Errorf("%s acts on a running play", c.Module), "put it in a playbook, and use play-run")
	case args == nil && c.Words == nil && !c.List && task.RunsCommand():
		return nil, diag.WithHint(fmt.Errorf("%s has nothing to run", c.Module), "give a command with -a or after --, or another module with -m")
	}
	return task, task.Flaw()
}

// arguments reads -a as a JSON object if it is one, and otherwise leaves it as text.
func (c *command) arguments() (any, error) {
	if c.Args == "" {
		return nil, nil
	}
	trust := func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return value.Trusted(text, "", 0)
		}
		return leaf
	}
	parsed, err := value.ParseJSON(c.Args)
	if object, ok := parsed.(*value.Dict); ok && err == nil {
		return value.MapLeaves(object, trust), nil
	}
	if rest, braced := strings.CutPrefix(strings.TrimSpace(c.Args), "{"); braced && strings.HasPrefix(strings.TrimSpace(rest), `"`) {
		return nil, fmt.Errorf("-a starts like JSON, but is not: %w", err)
	}
	return trust(c.Args), nil
}

func (c *command) listFiles(s *cli.Session, options payload.Options) error {
	task, err := c.prepare(options)
	if err != nil {
		return err
	}
	paths, err := task.Files()
	if err != nil {
		return err
	}
	if s.Filtered() {
		return s.WriteValue(value.ListOf(paths), value.JSONStyle{})
	}
	_, err = fmt.Fprintln(s.Out(), strings.Join(paths, "\n"))
	return err
}

// peek returns the first record, or nil, and the whole of a sequence that goes on where it was left.
func peek(input iter.Seq2[*record.Record, error]) (*record.Record, iter.Seq2[*record.Record, error]) {
	for first, err := range input {
		return first, func(yield func(*record.Record, error) bool) {
			if yield(first, err) && err == nil {
				input(yield)
			}
		}
	}
	return nil, input
}
