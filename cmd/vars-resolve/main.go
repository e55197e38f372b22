// Command vars-resolve gives every host's final variables, as a task in Ansible would see them.
package main

import (
	"errors"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

type command struct {
	Files []string `arg:"" optional:"" name:"file" sep:"none" help:"Files of variables to merge and resolve, later ones winning. With these, stdin is not read."`

	Role        []string `group:"Variables" sep:"none" placeholder:"NAME" help:"Add the defaults and vars of a role and its dependencies, by name or directory. Repeatable."`
	VarsFile    []string `group:"Variables" sep:"none" placeholder:"FILE" help:"Add a file, as a play's vars_files would. Repeatable."`
	Playbook    string   `group:"Variables" placeholder:"FILE" help:"Add the vars, vars_files and roles of the first play that selects each host."`
	Play        []string `group:"Variables" sep:"none" placeholder:"NAME" help:"Use only the plays whose name fits this shell pattern. Repeatable."`
	AllPlays    bool     `group:"Variables" help:"Print a record for each host and each play that selects it."`
	PlaybookDir string   `group:"Variables" placeholder:"DIR" help:"Directory that supplies group_vars, host_vars and roles. Default: the playbook's, else the records'."`
	AnsibleRoot string   `group:"Variables" placeholder:"DIR" help:"Directory of ansible-core, for the collections beside it; found from ansible on PATH if not given."`
	Facts       string   `group:"Variables" placeholder:"SOURCE" help:"Read facts from a file of saved results, a jsonfile fact cache, or what 'ansible -m setup --tree' wrote."`

	Where      []string `group:"Resolving" sep:"none" placeholder:"EXPR" help:"Keep only the hosts for which this holds, written as in when. Repeatable."`
	Var        []string `group:"Resolving" sep:"none" action:"" xor:"task" placeholder:"NAME" help:"Resolve and print only this variable, pattern (db_*) or path (app.port); exit 2 if it fails. Repeatable."`
	Explain    string   `group:"Resolving" action:"" xor:"task" placeholder:"NAME" help:"Show each place that defines a variable, which one won, and what it draws on."`
	Render     []string `group:"Resolving" sep:"none" action:"" xor:"task" placeholder:"FILE" help:"Print a Jinja template as the template module would write it. Repeatable."`
	Compare    string   `group:"Resolving" action:"" placeholder:"FILE" help:"Print how the variables differ from those of records that were saved earlier."`
	Strict     bool     `group:"Resolving" help:"Exit 2 if any variable is unresolved."`
	RunLookups bool     `group:"Resolving" help:"Let every variable run pipe, lines, url and password lookups, not only those that --var names."`

	Format         string `group:"Printing" name:"output" enum:"json,csv,env,yaml,text" foreign:"text" default:"json" placeholder:"FORMAT" help:"json, csv, env or yaml; for --explain and --compare, json or text."`
	Prefix         string `group:"Printing" placeholder:"TEXT" help:"Put this before each name of --output env."`
	Split          string `group:"Printing" action:"" placeholder:"DIR" help:"Write one private file per host into a directory."`
	Redact         bool   `group:"Printing" help:"Mask every variable that came from a vault."`
	Stringify      bool   `group:"Printing" help:"Print each number or boolean that a template gave as Python's text."`
	KeepUnresolved bool   `group:"Printing" help:"Print the template text of a variable that can't resolve."`

	cli.ExtraVars `embed:""`
	cli.Vault     `embed:""`
	cli.Plugins   `embed:""`
	cli.Input     `embed:""`
	cli.Output    `embed:""`
	cli.Common    `embed:""`
}

func main() {
	cli.RunProcess(cli.Program{
		Name:    "vars-resolve",
		Summary: "Give every host's final variables, as a task in Ansible would see them.",
		Example: "inv-parse -i hosts | vars-resolve --role app --var db_url --jq .vars.db_url -r",
		Areas:   []setting.Area{setting.Inventory, setting.Variables},
	}, &command{})
}

func (c *command) Run(s *cli.Session) error {
	if err := c.refuseConflicts(s); err != nil {
		return err
	}
	return s.UntilSignal(func() error { return c.resolve(s) })
}

func (c *command) resolve(s *cli.Session) error {
	stream, err := c.open(s)
	if err != nil {
		return err
	}
	switch {
	case c.Explain != "":
		return c.explain(s, stream)
	case c.Compare != "":
		return c.compare(s, stream)
	case c.Render != nil:
		pages, err := c.renderedPages(s, stream)
		return c.printPages(s, pages, err)
	case c.printsValues():
		pages, err := c.valuePages(s, stream)
		return c.printPages(s, pages, err)
	case len(c.Files) > 0:
		return c.printMerged(s, stream)
	}
	return c.printRecords(s, stream)
}

// printsValues reports whether the output is variables with no record around them.
func (c *command) printsValues() bool {
	return c.Format != "json" && c.Format != "text" || c.Split != ""
}

func (c *command) isQueried() bool {
	return c.JQ != "" || c.Slurp
}

func (c *command) refuseConflicts(s *cli.Session) error {
	tells := c.Explain != "" || c.Compare != ""
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{c.printsValues() && c.HasTemplate(), "a template can't be used with --output csv, env or yaml, or --split"},
		{(c.Render != nil || c.Format == "text") && s.Filtered(), "--jq and --template take JSON, so they can't be used with --render or --output text"},
		{tells && c.printsValues(), "--explain and --compare can't be used with --output csv, env or yaml, or --split"},
		{!tells && c.Format == "text", "--output text is for --explain and --compare"},
		{c.Compare != "" && (c.Explain != "" || c.Render != nil), "--compare can't be used with --explain or --render"},
		{c.Render != nil && c.Format != "json", "--render can't be used with --output"},
		{c.Slurp && c.Split != "", "--slurp joins the hosts, so it can't be used with --split"},
		{len(c.Files) > 0 && (c.Split != "" || c.Facts != ""), "--split and --facts need host records, not FILE arguments"},
		{len(c.Files) > 0 && (c.Where != nil || c.Compare != "" || c.AllPlays), "--where, --compare and --all-plays need host records, not FILE arguments"},
		{(c.Play != nil || c.AllPlays) && c.Playbook == "", "--play and --all-plays need --playbook"},
		{c.Prefix != "" && c.Format != "env", "--prefix is for --output env"},
		{!isShellName(c.Prefix + "x"), "--prefix may hold only letters, digits and _, and can't start with a digit"},
	} {
		if rule.broken {
			return diag.WithHint(errors.New(rule.message), "see vars-resolve --help")
		}
	}
	return nil
}

func (c *command) open(s *cli.Session) (*vars.Stream, error) {
	keys, err := c.Keyring(s)
	if err != nil {
		return nil, err
	}
	options := vars.Options{
		Config: s.Ansible, Vault: keys, Log: s.Log, Context: s.Context, Plugins: c.Python(),
		ExtraVars: c.ExtraVars.ExtraVars, Roles: c.Role, VarsFiles: c.VarsFile,
		Playbook: c.Playbook, Plays: c.Play, AllPlays: c.AllPlays, PlaybookDir: c.PlaybookDir, FactsDir: c.Facts, AnsibleRoot: c.AnsibleRoot,
		HoldEffects: !c.RunLookups && c.Var == nil && c.Render == nil,
		Magic:       value.DictOf("ansible_verbosity", s.Verbosity),
		Explain:     c.Explain != "",
	}
	if len(c.Files) > 0 {
		return vars.OpenFiles(c.Files, options)
	}
	return vars.Open(s.Records(), options)
}

func (c *command) listing() vars.Listing {
	return vars.Listing{
		Names: c.Var, Stringify: c.Stringify, KeepUnresolved: c.KeepUnresolved, Redact: c.Redact, Strict: c.Strict || c.Var != nil,
	}
}
