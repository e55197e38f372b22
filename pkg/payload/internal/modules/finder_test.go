package modules

import (
	"cmp"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
)

const layout = `
-- ansible/module_utils/basic.py --
-- ansible/config/ansible_builtin_runtime.yml --
plugin_routing:
  modules:
    moved: {redirect: acme.tools.saw}
    shadowed: {redirect: acme.tools.saw}
    lost: {redirect: not.installed.lost}
-- collections/ansible_collections/acme/tools/meta/runtime.yml --
plugin_routing:
  modules:
    old_saw: {redirect: acme.tools.saw, deprecation: {warning_text: use saw}}
    axe: {tombstone: {warning_text: use saw}}
    round: {redirect: acme.tools.about}
    about: {redirect: acme.tools.round}
    routed: {action_plugin: acme.tools.shared}
    duplicate: {redirect: ansible.builtin.copy}
-- collections/ansible_collections/acme/tools/plugins/modules/win.py --
-- collections/ansible_collections/acme/tools/plugins/modules/win.ps1 --
-- collections/ansible_collections/acme/tools/plugins/action/sync.py --
-- action_plugins/merge.py --
-- library/notes.md --
-- library/headless --
echo
`

func testFinder(t *testing.T, log *slog.Logger) (*Finder, string) {
	t.Helper()
	archive := txtar.Parse([]byte(layout))
	const tools = "collections/ansible_collections/acme/tools/plugins/modules/"
	for _, name := range []string{
		"ansible/modules/ping.py", "ansible/modules/stat.py", "library/ping.sh", "library/shadowed", "library/copy.py",
		"library/both.py", "library/both.bash", "library/given.py", "first/given.py", "role/library/given.py", "role/library/own.py",
		"configured/a/b/deep.py", tools + "saw.py", tools + "stat.py", tools + "sub/drill.py", tools + "sync.py", tools + "routed.py",
	} {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte("#!/bin/sh\n")})
	}
	dir := t.TempDir()
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ANSIBLE_LIBRARY", dir+"/configured")
	config, err := ansiblecfg.Load(ansiblecfg.Options{NoFile: true, LookupEnv: os.LookupEnv})
	if err != nil {
		t.Fatal(err)
	}
	index, err := content.Open(content.Options{AnsibleRoot: dir, PlaybookDir: dir, Config: config})
	if err != nil {
		t.Fatal(err)
	}
	index.AddModuleDir(dir + "/first")
	index.AddDir(dir + "/role")
	return &Finder{Content: index, Actions: []string{"copy"}, Log: log}, dir
}

func TestFind(t *testing.T) {
	var warnings strings.Builder
	finder, dir := testFinder(t, slog.New(slog.NewTextHandler(&warnings, nil)))
	for call, want := range map[string]string{
		"ping":                 "/library/ping.sh",
		"ansible.legacy.ping":  "/library/ping.sh",
		"ansible.builtin.ping": "/ansible/modules/ping.py",
		"stat":                 "/ansible/modules/stat.py",
		"stat acme.tools":      "/plugins/modules/stat.py",
		"ping acme.tools":      "/library/ping.sh",
		"both":                 "/library/both.py",
		"given":                "/first/given.py",
		"own":                  "/role/library/own.py",
		"deep":                 "/configured/a/b/deep.py",
		"moved":                "/plugins/modules/saw.py",
		"shadowed":             "/library/shadowed",
		"acme.tools.old_saw":   "/plugins/modules/saw.py",
		"old_saw acme.tools":   "/plugins/modules/saw.py",
		"acme.tools.sub.drill": "/plugins/modules/sub/drill.py",
		"copy":                 "action copy",
		"acme.tools.duplicate": "action copy",
		"acme.tools.sync":      "/plugins/action/sync.py",
		"merge":                "/action_plugins/merge.py",

		"pign":              `no module named "pign"; did you mean ping?`,
		"acme.tools.sw":     "did you mean acme.tools.saw?",
		"notes":             `no module named "notes"`,
		"../library/ping":   "no module named",
		"lost":              "which ansible.builtin.lost stands for; install its collection: ansible-galaxy collection install not.installed",
		"acme.tools.axe":    "acme.tools.axe has been removed; use saw",
		"acme.tools.round":  "acme.tools.round -> acme.tools.about -> acme.tools.round",
		"acme.tools.win":    "acme.tools.win is a PowerShell module",
		"acme.tools.routed": `no action plugin named "acme.tools.shared"`,
		"headless":          "/library/headless:1: the module names no interpreter",
	} {
		words := strings.Fields(call)
		var got string
		if module, err := finder.Find(words[0], words[1:]); err != nil {
			got = err.Error() + "; " + diag.Hint(err)
		} else {
			got = cmp.Or(module.Plugin.Path, module.File.Path, "action "+module.Action)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
	if module, err := finder.FindFile("copy"); err != nil || module.File.Path != dir+"/library/copy.py" {
		t.Errorf("the module behind the copy action is %+v, %v", module, err)
	}
	if strings.Count(warnings.String(), "acme.tools.old_saw is deprecated: use saw") != 1 {
		t.Errorf("warnings: %s", &warnings)
	}
}

func TestStyleOf(t *testing.T) {
	for source, want := range map[string]Style{
		"\x7fELF WANT_JSON": Binary,
		"from ansible.module_utils.basic import * # WANT_JSON":  Python,
		"import ansible_collections.a.b.plugins.module_utils.c": Python,
		"from ..module_utils import c":                          Python,
		CommonMarker:                                            Python,
		"#AnsibleRequires -CSharpUtil Ansible.Basic":            PowerShell,
		"WANT_JSON " + JSONArgsMarker:                           JSONArgs,
		"\x1b[0m WANT_JSON":                                     WantJSON,
		"# needs no module_utils":                               KeyValue,
	} {
		if got := styleOf([]byte(source)); got != want {
			t.Errorf("%q: got style %d, want %d", source, got, want)
		}
	}
}
