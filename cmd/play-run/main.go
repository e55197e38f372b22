// Play-run runs playbooks on host records, and prints each result as it arrives.
package main

import (
	"cmp"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/runcli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/inventory"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/play"
	"github.com/fleetpipe/fleetpipe/pkg/plugins"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

type command struct {
	Playbooks []string `arg:"" optional:"" name:"playbook" placeholder:"FILE" help:"Playbooks to run, in order."`

	cli.Inventory `embed:""`
	PlaybookDir   string `placeholder:"DIR" help:"Directory with the project's modules. Each play takes group_vars and host_vars from its own directory."`
	cli.ExtraVars `embed:""`

	Tags          []string `short:"t" placeholder:"TAG" ansible:"TAGS_RUN" adds:"" help:"Run only the tasks with these tags."`
	SkipTags      []string `placeholder:"TAG" ansible:"TAGS_SKIP" adds:"" help:"Leave out the tasks with these tags."`
	StartAtTask   string   `placeholder:"NAME" help:"Skip the tasks before the first of this name."`
	Step          bool     `help:"Ask before each task."`
	FlushCache    bool     `help:"Delete the cached facts of every host in the inventory first."`
	Check         bool     `short:"C" help:"Change nothing, and report what would change."`
	Diff          bool     `short:"D" ansible:"DIFF_ALWAYS" help:"Report how files change."`
	ForceHandlers bool     `help:"Run notified handlers even on a host that has failed."`
	ModulePath    []string `short:"M" sep:":" prepends:"" placeholder:"DIR" help:"Directory of further modules. Repeatable."`
	AnsibleRoot   string   `placeholder:"DIR" help:"The installed Ansible whose modules to use. The default is the one on PATH."`

	Serial  remote.Share `group:"Running" placeholder:"N|N%" help:"Run each play in batches of this size, whatever its serial says."`
	MaxFail remote.Share `group:"Running" placeholder:"N|N%" help:"Begin no further batch once more than N hosts in all, or N% of a batch, have failed."`

	listing `embed:""`

	runcli.Flags   `embed:""`
	cli.Connection `embed:""`
	cli.Vault      `embed:""`
	cli.Plugins    `embed:""`
	cli.Input      `embed:""`
	cli.Output     `embed:""`
	cli.Common     `embed:""`
}

func main() {
	cli.RunProcess(cli.Program{
		Name:       "play-run",
		Summary:    "Run Ansible playbooks on the hosts of stdin, or of -i, and print the results.",
		Example:    "inv-parse -i hosts --limit web | play-run site.yml --check --diff",
		Areas:      []setting.Area{setting.Inventory, setting.Variables, setting.Modules, setting.Access, setting.Playbook},
		HoldsInput: true,
	}, &command{})
}

// AnsibleCore serves --show-config.
func (c *command) AnsibleCore() (root, version string, err error) {
	found, err := payload.FindInstallation(c.AnsibleRoot)
	return found.Root, found.Version, err
}

func (c *command) Run(s *cli.Session) error {
	if len(c.Playbooks) == 0 {
		return errors.New("name a playbook to run")
	}
	for i, name := range c.Playbooks {
		c.Playbooks[i] = play.LocateIn(c.AnsibleRoot, name, s.Ansible)
	}
	options, err := c.options(s)
	if err != nil {
		return err
	}
	var playbook *play.Playbook
	err = s.UntilSignal(func() error {
		hosts, err := c.hosts(s, &options)
		if err == nil {
			playbook, err = play.Load(hosts, options)
		}
		return err
	})
	if err != nil {
		return err
	}
	if c.isListing() {
		return c.list(s, playbook, c.IsText(s))
	}
	if c.hasOnlyLocalhost(s) {
		if err := checkWithoutInventory(s, playbook); err != nil {
			return diag.WithHint(err, "name one with -i, or pipe the records of inv-parse in")
		}
	}
	c.Transports = plugins.Transports{Runtime: c.Python(), AnsibleRoot: c.AnsibleRoot, PlaybookDir: options.Vars.PlaybookDir}
	return c.run(s, playbook, options.Payload.Defaults)
}

func (c *command) options(s *cli.Session) (play.Options, error) {
	keys, err := c.Keyring(s)
	if err != nil {
		return play.Options{}, err
	}
	if s.Typed("tags") && len(c.Tags) == 0 {
		c.Tags = []string{""} // as in Ansible, -t "$UNSET" selects no task rather than all
	}
	flags, defaults, err := c.Access(s)
	return play.Options{
		Playbooks: c.Playbooks,
		Vars: vars.Options{
			Config: s.Ansible, Vault: keys, Log: s.Log, Context: s.Context, Plugins: c.Python(), ExtraVars: c.ExtraVars.ExtraVars,
			PlaybookDir: cmp.Or(c.PlaybookDir, filepath.Dir(c.Playbooks[0])),
			Access:      flags, Check: c.Check, Diff: c.Diff,
			Magic: value.DictOf("ansible_forks", c.Forks, "ansible_verbosity", s.Verbosity),
		},
		Payload: payload.Options{
			AnsibleRoot: c.AnsibleRoot, ModuleDirs: c.ModulePath, Defaults: defaults, Verbosity: s.Verbosity,
			Readable: !c.Reuse, // stripping sources is a shortcut too
		},
		Tags: each.Map(c.Tags, strings.TrimSpace), SkipTags: each.Map(c.SkipTags, strings.TrimSpace),
		StartAtTask: c.StartAtTask, FlushCache: c.FlushCache,
		ForceHandlers: c.ForceHandlers, NoForceHandlers: s.Given("force-handlers") && !c.ForceHandlers,
	}, err
}

type records = iter.Seq2[*record.Record, error]

// hosts chooses between stdin and an inventory. One that was not typed is used only if nothing
// is piped in, so that it never overrides a first stage's choice, or stands in for one that has died.
func (c *command) hosts(s *cli.Session, o *play.Options) (records, error) {
	if s.Typed("inventory") || s.Given("inventory") && slices.Contains(c.Sources, "-") || c.hasNoPipe(s) && c.hasInventory() {
		return c.inventory(s, o.Vars.PlaybookDir, o.Vars.Vault)
	}
	o.Limit = c.Limit
	if c.isListing() && !c.ListHosts || c.hasOnlyLocalhost(s) {
		return record.Of(), nil
	}
	return s.Records(), nil
}

// hasNoPipe reports whether stdin is a terminal or /dev/null, and so no earlier stage.
func (c *command) hasNoPipe(s *cli.Session) bool {
	file, ok := s.Stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && (!c.AllowEmpty || s.Given("inventory"))
}

func (c *command) hasOnlyLocalhost(s *cli.Session) bool {
	return c.hasNoPipe(s) && !c.hasInventory()
}

func (c *command) hasInventory() bool {
	return len(c.Sources) > 0 || system.Exists(inventory.DefaultSource)
}

func checkWithoutInventory(s *cli.Session, playbook *play.Playbook) error {
	switch isNeeded, err := s.Ansible.Bool(setting.Of("INVENTORY_UNPARSED_IS_FAILED")); {
	case err != nil:
		return err
	case isNeeded:
		return errors.New("there is no inventory, which unparsed_is_failed forbids")
	case !matchesAHost(playbook):
		return errors.New("there is no inventory, and no play is for localhost")
	}
	return nil
}

// matchesAHost reports whether any play has a host. A pattern that only the run can render counts as one.
func matchesAHost(playbook *play.Playbook) bool {
	outlines, err := playbook.Outline(true)
	return err != nil || slices.ContainsFunc(outlines, func(o play.Outline) bool { return len(o.Hosts) > 0 })
}

func (c *command) inventory(s *cli.Session, playbookDir string, keys *vault.Keyring) (records, error) {
	loaded, err := inventory.Load(inventory.Options{
		Sources: c.Sources, Limit: c.Limit, PlaybookDir: playbookDir, Config: s.Ansible, Keys: keys, Stdin: s.Stdin, Log: s.Log,
		Plugins: c.Python(), AnsibleRoot: c.AnsibleRoot, Context: s.Context,
	})
	if err != nil {
		return nil, err
	}
	return loaded.ForPlays(), nil
}

func (c *command) run(s *cli.Session, playbook *play.Playbook, defaults record.Access) error {
	run, err := c.Start(s, record.Access{}, defaults) // each job has the flags already, below its keywords
	if err != nil {
		return err
	}
	defer run.Close()
	retryFiles, err := run.RetryFiles()
	if err != nil {
		return err
	}
	runtime := play.Runtime{
		Executor: run.Executor, Forks: c.Forks, Serial: c.Serial, MaxFail: c.MaxFail, Drain: run.Drain,
		Sinks: append(run.Sinks(), retryFiles), Screen: run.Screen(),
	}
	if system.HasTerminal() {
		runtime.Prompt = run.Prompt
	}
	if c.Step {
		runtime.Step = run.Prompt
		if s.Typed("inventory") && !slices.Contains(c.Sources, "-") && !c.hasNoPipe(s) {
			runtime.Step = run.PipedAnswers()
		}
	}
	_, err = playbook.Run(s.Context, runtime)
	return err
}
