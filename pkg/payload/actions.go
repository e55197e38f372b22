package payload

import (
	"sync"
)

// action is the controller's part of a module.
type action struct {
	build func(*step) error

	modules  []string // those that it runs
	backends []string // those that it chooses from, if they are installed
	host     string   // the launcher's file with its half on the host

	local       bool     // it needs no host
	async       bool     // it may be left to run in the background
	freeForm    bool     // it takes a command as text
	keepsWords  bool     // words that are no name=value are an argument like any other
	expressions []string // the arguments that are not rendered, but evaluated
}

// playActions act on a running play. Whoever runs the play carries them out.
var playActions = []string{
	"add_host", "group_by", "import_playbook", "import_role", "import_tasks", "include_role", "include_tasks",
	"include_vars", "meta", "pause", "reboot", "set_stats", "validate_argument_spec", "wait_for_connection",
}

var actions = sync.OnceValue(func() map[string]action {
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
	}
})

func buildModule(s *step) error {
	return s.runModule(namedModule{s.call.Module, s.module})
}
