package payload

import (
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
)

// action is the controller's part of a module. It either builds a job or a result, or acts on a running play.
type action struct {
	build func(*draft) error
	play  *playaction.Action

	modules  []string // those that it runs
	backends []string // those that it chooses from, if they are installed
	host     string   // the launcher's file with its half on the host

	local       bool     // it needs no host
	async       bool     // it may be left to run in the background
	freeForm    bool     // it takes a command as text
	keepsWords  bool     // words that are no name=value are an argument like any other
	expressions []string // the arguments that are not rendered, but evaluated
}

// actions is the table of all actions, by their short names.
var actions = sync.OnceValue(func() map[string]action {
	type runner = playaction.Runner
	flow := action{play: &playaction.Action{}, keepsWords: true}
	placing := []string{"copy", "file"}
	dnf := action{build: buildDnf, modules: []string{"setup"}, backends: []string{"dnf", "dnf5", "yum"}, host: "backend", async: true}
	return map[string]action{
		"assert":   {build: buildAssert, local: true, expressions: []string{"that"}},
		"debug":    {build: buildDebug, local: true, expressions: []string{"var"}},
		"fail":     {build: buildFail, local: true},
		"set_fact": {build: buildSetFact, local: true, keepsWords: true},

		"command": {build: buildCommand, modules: []string{"command"}, freeForm: true, async: true},
		"shell":   {build: buildShell, modules: []string{"command"}, freeForm: true, async: true},
		"raw":     {build: buildRaw, freeForm: true},
		"script":  {build: buildScript, freeForm: true},

		"assemble":  {build: buildAssemble, modules: placing, backends: []string{"assemble"}, host: "place"},
		"copy":      {build: buildCopy, modules: placing, host: "place"},
		"template":  {build: buildTemplate, modules: placing, host: "place"},
		"fetch":     {build: buildFetch, host: "fetch"},
		"unarchive": {build: buildUnarchive, modules: []string{"unarchive"}, host: "unarchive"},
		"uri":       {build: buildURI, modules: []string{"uri"}, host: "uri", async: true},

		"async_status": {build: buildAsyncStatus, host: "background"},
		"gather_facts": {build: buildGatherFacts, modules: []string{"setup"}},
		"package":      {build: buildPackage, modules: []string{"setup"}, backends: packageManagers, host: "backend", async: true},
		"service":      {build: buildService, modules: []string{"setup"}, backends: serviceManagers, host: "backend", async: true},
		"dnf":          dnf,
		"yum":          dnf,

		"add_host":               {play: &playaction.Action{Run: runner.AddHost, BypassesHostLoop: true}},
		"group_by":               {play: &playaction.Action{Run: runner.GroupBy, InOrder: true}, keepsWords: true}, // for the play's order in a group
		"include_vars":           {play: &playaction.Action{Run: runner.IncludeVars}, keepsWords: true},
		"pause":                  {play: &playaction.Action{Run: runner.Pause, BypassesHostLoop: true}},
		"reboot":                 {play: &playaction.Action{Run: runner.Reboot}},
		"set_stats":              {play: &playaction.Action{Run: runner.SetStats}},
		"validate_argument_spec": {play: &playaction.Action{Run: runner.ValidateArguments}},
		"wait_for_connection":    {play: &playaction.Action{Run: runner.WaitForConnection}},

		playaction.ImportPlaybook: flow, playaction.ImportRole: flow, playaction.ImportTasks: flow,
		playaction.IncludeRole: flow, playaction.IncludeTasks: flow, playaction.Meta: flow,
	}
})

func buildModule(d *draft) error {
	return d.runModule(namedModule{d.call.Module, d.module})
}
