// Package cli is the shell that every fleetpipe program runs in: option mix-ins, layered settings,
// the read-act-write loop and the output filters. A program is a kong struct that embeds the
// mix-ins that it wants, beside its own flags and a Run method.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/plugins"
)

// version is set by the linker in release builds, and never changes afterwards.
var version string

const (
	// streamingGCPercent suits a stage that keeps little and allocates much. It would otherwise collect every few hosts.
	streamingGCPercent = 250
	// sparingGCPercent suits one whose memory is mostly buffers, which cost the collector little.
	sparingGCPercent = 30
)

// Program describes a command to its user.
type Program struct {
	Name    string
	Summary string
	Example string // working commands, which end the help
	// Areas are those of Ansible's settings that bear on the program.
	Areas []setting.Area
	// HoldsInput says that every record stays in memory, so that garbage must not double it.
	HoldsInput bool
}

// Command is a program's flags. It embeds at least Common and Output.
type Command interface {
	Run(*Session) error
	common() *Common
	output() *Output
}

// Common is the mix-in for what every program has.
type Common struct {
	Help       bool   `short:"h" action:"" group:"General" help:"Show this help."`
	Version    bool   `action:"" group:"General" help:"Show the version."`
	Completion string `action:"" group:"General" placeholder:"SHELL" offers:"bash,zsh,fish" help:"Print a completion script for bash, zsh or fish."`
	ManPage    bool   `action:"" group:"General" help:"Print the man page."`

	ShowConfig bool   `action:"" group:"General" help:"Print the files that were read, and each setting with its origin."`
	ConfigDir  string `group:"General" placeholder:"DIR" help:"Directory with config.yml and config.d."`
	ProjectDir string `group:"General" placeholder:"DIR" help:"Act as if started in DIR."`

	Logging `embed:"" group:"General"`
}

func (c *Common) common() *Common { return c }

// Streams are a program's standard input, output and error.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// RunProcess runs a program as the whole process, with its arguments and streams, and exits.
func RunProcess(program Program, command Command) {
	if !program.HoldsInput {
		setGCPercent(streamingGCPercent)
	}
	// A caught SIGPIPE turns into a write error; an ignored one would be inherited by children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	status := Main(program, command, os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr})
	if status > exitBySignal {
		// A shell stops its loop only for a command that died of the signal.
		_ = syscall.Kill(os.Getpid(), syscall.Signal(status-exitBySignal))
		time.Sleep(grace)
	}
	os.Exit(int(status))
}

// SpareMemory makes the process collect its garbage sooner.
func SpareMemory() {
	setGCPercent(sparingGCPercent)
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// Main runs a program, reports what went wrong, and returns its exit status.
func Main(program Program, command Command, args []string, streams Streams) ExitStatus {
	s := newSession(program.Name, streams)
	defer s.Cancel()
	err := s.run(program, command, args)
	s.Fail(err)
	if outputErr := s.finishOutput(err != nil); !errors.Is(err, outputErr) {
		s.Fail(outputErr)
	}
	return s.exitStatus()
}

func (s *Session) run(program Program, command Command, args []string) error {
	parsed, err := trace(program, command, args)
	if err != nil {
		return err
	}
	if done, err := describe(s.Out(), program, parsed); done {
		return err
	}
	if err := s.configure(parsed, command.common()); err != nil {
		return err
	}
	if s.filter, err = command.output().newFilter(); err != nil {
		return err
	}
	if command.common().ShowConfig {
		return s.showConfig(command)
	}
	s.openRunLog()
	if err := setting.Check(s.Ansible, s.Log, program.Areas...); err != nil {
		return err
	}
	if err := parsed.Validate(); err != nil {
		return usageError(program, err)
	}
	if input, ok := command.(interface{ input() *Input }); ok {
		s.allowEmpty = input.input().AllowEmpty
	}
	if mixin, ok := command.(interface{ openPlugins() *plugins.Runtime }); ok {
		defer mixin.openPlugins().Close()
	}
	return command.Run(s)
}

// trace reads the command line without yet filling in the command, since settings come between.
func trace(program Program, command Command, args []string) (*kong.Context, error) {
	parser, err := kong.New(command,
		kong.Name(program.Name), kong.Description(program.Summary),
		kong.NoDefaultHelp(), kong.WithHyphenPrefixedParameters(true))
	if err != nil {
		return nil, err
	}
	if args, err = spellOut(args, parser.Model.Flags); err != nil {
		return nil, usageError(program, err)
	}
	parsed, err := kong.Trace(parser, args)
	if err == nil {
		err = parsed.Error
	}
	if err != nil {
		return nil, cmp.Or(misplacedFlag(args, parser.Model.Flags), usageError(program, err))
	}
	return parsed, parsed.Reset()
}

func usageError(program Program, err error) error {
	return diag.WithHint(err, fmt.Sprintf("%s --help lists the flags", program.Name))
}

// configure fills in the flags, layer by layer, and starts logging as soon as its own are known.
func (s *Session) configure(parsed *kong.Context, common *Common) (err error) {
	if s.settings, err = loadSettings(parsed); err != nil {
		return err
	}
	if err := s.settings.applyOwn(); err != nil {
		return err
	}
	handler, err := common.handler(s.program, s.Stderr)
	if err != nil {
		return err
	}
	s.Log = slog.New(handler)
	for _, warning := range s.settings.warnings {
		s.Log.Warn(warning)
	}
	if s.Ansible, err = ansiblecfg.Load(ansiblecfg.Options{Log: s.Log}); err != nil {
		return err
	}
	if err := s.settings.applyAnsible(s.Ansible); err != nil {
		return err
	}
	configured, err := s.Ansible.Int(setting.Of("DEFAULT_VERBOSITY"))
	if err != nil {
		return err
	}
	s.Verbosity = configured + common.Verbose // as in Ansible, each -v adds to the setting
	for _, file := range s.filesRead() {
		s.Log.Info("read settings from " + file)
	}
	return nil
}

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}
