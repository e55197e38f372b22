// Command inv-parse reads Ansible inventories and prints one record for each host.
package main

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/inventory"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type command struct {
	Start string `arg:"" optional:"" name:"group" help:"Group at which --graph starts (all)."`

	cli.Inventory `embed:""`
	PlaybookDir   string       `placeholder:"DIR" help:"Directory whose group_vars and host_vars count as the playbook's."`
	ScriptTimeout cli.Duration `default:"120" placeholder:"SECONDS" help:"How long an inventory script may run (120)."`
	AnsibleRoot   string       `placeholder:"DIR" help:"Directory of ansible-core, for plugins; found from ansible on PATH if not given."`

	Roster  []string `group:"Salt" sep:"none" placeholder:"FILE" help:"A salt-ssh roster. Repeatable."`
	SaltDir string   `group:"Salt" xor:"salt" placeholder:"DIR" help:"A Salt config directory: its roster, defaults and nodegroups."`
	Salt    bool     `group:"Salt" xor:"salt" help:"The same, from the directory that salt-ssh would use."`

	List   bool   `group:"Instead of host records" action:"" xor:"form" help:"Print groups and variables, as ansible-inventory does."`
	Host   string `group:"Instead of host records" action:"" xor:"form" placeholder:"NAME" help:"Print one host's variables."`
	Group  string `group:"Instead of host records" action:"" xor:"form" placeholder:"NAME" help:"Print one record with what a member of the group inherits."`
	Graph  bool   `group:"Instead of host records" action:"" xor:"form" help:"Draw groups and hosts as a tree."`
	Export bool   `group:"Instead of host records" ansible:"INVENTORY_EXPORT" help:"Leave variables on their groups."`
	YAML   bool   `group:"Instead of host records" name:"yaml" short:"y" help:"With --list or --host: print YAML."`
	Vars   bool   `group:"Instead of host records" action:"" xor:"drawing" help:"With --graph: show variables."`
	Dot    bool   `group:"Instead of host records" action:"" xor:"drawing" help:"With --graph: draw the groups for Graphviz."`

	cli.Vault   `embed:""`
	cli.Plugins `embed:""`
	cli.Output  `embed:""`
	cli.Common  `embed:""`
}

func main() {
	cli.RunProcess(cli.Program{
		Name:    "inv-parse",
		Summary: "Read Ansible inventories, with their group_vars and host_vars, and print one record for each host.",
		Example: "inv-parse -i 'oak,elm:2222' --limit 'e*' --jq .vars.ansible_port",
		Areas:   []setting.Area{setting.Inventory, setting.Variables},
	}, &command{})
}

func (c *command) Run(s *cli.Session) error {
	if err := c.check(s); err != nil {
		return err
	}
	var inv *inventory.Inventory
	err := s.UntilSignal(func() (err error) {
		inv, err = c.load(s)
		return err
	})
	if err != nil {
		return err
	}
	if s.Filtered() || c.Group != "" {
		return c.emit(s, inv)
	}
	if !cli.IsTerminal(s.Stdout) {
		return c.write(s.Out(), inv)
	}
	// Names and values may come from a cloud's tags, and must not drive the terminal.
	var text strings.Builder
	if err := c.write(&text, inv); err != nil {
		return err
	}
	return s.WriteText(text.String())
}

// check refuses flags that would have no effect.
func (c *command) check(s *cli.Session) error {
	switch {
	case c.Start != "" && !c.Graph:
		return diag.WithHint(errors.New("only --graph takes an argument"), "name an inventory with -i, and choose hosts with --limit")
	case (c.Vars || c.Dot) && !c.Graph:
		return errors.New("--vars and --dot go with --graph")
	case c.YAML && !c.List && c.Host == "":
		return errors.New("--yaml goes with --list or --host")
	case s.Given("export") && !c.isReport():
		return errors.New("--export goes with --list, --host or --graph")
	case s.Filtered() && (c.YAML || c.Graph):
		return errors.New("--jq and --template work on JSON, not on --yaml or --graph")
	case slices.Contains(c.Sources, "-") && cli.IsTerminal(s.Stdin):
		return diag.WithHint(errors.New("-i - reads standard input, which is a terminal"), "pipe an inventory in, or name its file")
	}
	return nil
}

// isReport reports whether the output is one of ansible-inventory's, rather than records.
func (c *command) isReport() bool {
	return c.List || c.Graph || c.Host != ""
}

func (c *command) load(s *cli.Session) (*inventory.Inventory, error) {
	keys, err := c.Keyring(s)
	if err != nil {
		return nil, err
	}
	sources := c.Sources
	if !s.Given("inventory") {
		sources = nil // Ansible's setting applies only if there is no roster either
	}
	return inventory.Load(inventory.Options{
		Sources: sources, Rosters: c.Roster, SaltDir: c.SaltDir, FindSalt: c.Salt,
		PlaybookDir: c.PlaybookDir, Limit: c.Limit,
		Export: c.Export && c.isReport(), ScriptTimeout: time.Duration(c.ScriptTimeout), Context: s.Context,
		Config: s.Ansible, Keys: keys, Stdin: s.Stdin, Log: s.Log, Plugins: c.Python(), AnsibleRoot: c.AnsibleRoot,
	})
}

// write streams the output as text.
func (c *command) write(out io.Writer, inv *inventory.Inventory) error {
	switch start := cmp.Or(c.Start, "all"); {
	case c.Dot:
		return inv.WriteDot(out, start)
	case c.Graph:
		return inv.WriteGraph(out, start, c.Vars)
	case c.List && c.YAML:
		return inv.WriteListYAML(out)
	case c.List:
		return inv.WriteList(out)
	case c.YAML:
		return inv.WriteHostYAML(out, c.Host)
	case c.Host != "":
		return inv.WriteHost(out, c.Host)
	}
	return inv.WriteRecords(out)
}

// emit hands the output to the session as values, which a filter may change.
func (c *command) emit(s *cli.Session, inv *inventory.Inventory) error {
	emitDict := func(dict *value.Dict, err error) error {
		if err != nil {
			return err
		}
		return s.WriteValue(dict, value.JSONStyle{})
	}
	switch {
	case c.List:
		return emitDict(inv.List())
	case c.Host != "":
		return emitDict(inv.HostVars(c.Host))
	case c.Group != "":
		r, err := inv.GroupRecord(c.Group)
		if err != nil {
			return err
		}
		return s.Write(r)
	}
	for r, err := range inv.All() {
		if err == nil {
			err = s.Write(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
