package content

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
)

// writeFiles makes executable files. In their text, @ stands for dir.
func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(strings.ReplaceAll(text, "@", dir)), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
}

func mustOpen(t *testing.T, options Options) *Index {
	t.Helper()
	in, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestCoreIsFoundFromTheProgram(t *testing.T) {
	for _, layout := range []struct {
		name, bin, site string
		files           map[string]string
	}{
		{"virtualenv", "bin", "lib/python3.12/site-packages", map[string]string{
			"bin/ansible": "#!@/bin/python3.12\n", "bin/python3.12": "", "lib/python3.11/site-packages/ansible/module_utils/basic.py": "",
		}},
		{"Debian", "bin", "lib/python3/dist-packages", map[string]string{"bin/ansible": "#! @/bin/python3\n", "bin/python3": ""}},
		{"a script apart from its Python", "bin", "venv/lib64/python3.9/site-packages", map[string]string{
			"bin/ansible": "#!@/venv/bin/python -I\n", "venv/bin/python": "",
		}},
		{"pyenv", "shims", "versions/3.12/lib/python3.12/site-packages", map[string]string{
			"shims/ansible": "#!/usr/bin/env bash\n", "versions/3.12/bin/ansible": "",
		}},
	} {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		writeFiles(t, dir, layout.files)
		writeFiles(t, filepath.Join(dir, layout.site), map[string]string{
			"ansible/module_utils/basic.py": "", "ansible/release.py": "__version__ = '2.17.1'\n", "ansible_collections/a/b/x": "",
		})
		t.Setenv("PATH", filepath.Join(dir, layout.bin))
		in := mustOpen(t, Options{})
		if _, found := in.Collection("a.b"); in.Root != filepath.Join(dir, layout.site, "ansible") || in.Version != "2.17.1" || !found {
			t.Errorf("%s: root %q, version %q, collection found: %v", layout.name, in.Root, in.Version, found)
		}
		if given := mustOpen(t, Options{AnsibleRoot: filepath.Dir(in.Root)}); given.Installation != in.Installation {
			t.Errorf("%s: the given root became %+v", layout.name, given.Installation)
		}
	}
	if _, err := Open(Options{AnsibleRoot: t.TempDir()}); err == nil {
		t.Error("an empty directory passed for ansible-core")
	}
}

const runtimeOfAB = "collections/ansible_collections/a/b/meta/runtime.yml"

func TestRememberedRouteFollowsAnEdit(t *testing.T) {
	dir := t.TempDir()
	for _, target := range []string{"c.d.one", "c.d.one", "c.d.two"} {
		writeFiles(t, dir, map[string]string{runtimeOfAB: "plugin_routing:\n modules:\n  odd: 1\n  'm': {redirect: " + target + "}"})
		in := mustOpen(t, Options{PlaybookDir: dir, Cache: cache.Open(dir + "/cache")})
		if route, err := in.Route("a.b", Module, "m"); route.Redirect != target || err != nil {
			t.Errorf("got %+v, %v; want %s", route, err, target)
		}
		if route, err := in.Route("a.b", Action, "m"); route != (Route{}) || err != nil {
			t.Errorf("another kind gave %+v, %v", route, err)
		}
		if _, err := in.Route("a.b", Module, "odd"); err == nil || !strings.Contains(err.Error(), "runtime.yml:3:") {
			t.Errorf("a bad entry gave %v", err)
		}
	}
}

func TestActionGroupsExtendEachOther(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{runtimeOfAB: `action_groups:
  big: [one, {metadata: {extend_group: [small, not.installed.group]}}]
  small: [c.d.two, {metadata: {extend_group: big}}]`})
	in := mustOpen(t, Options{PlaybookDir: dir})
	if members, found, err := in.ActionGroup("a.b.big"); !slices.Equal(members, []string{"a.b.one", "c.d.two"}) || !found || err != nil {
		t.Errorf("got %q, %v, %v", members, found, err)
	}
	if _, found, _ := in.ActionGroup("a.b.absent"); found {
		t.Error("found a group that does not exist")
	}
}

func TestGivenRootBringsItsOwnPythonAndCollections(t *testing.T) {
	dir := t.TempDir()
	const site = "lib/python3.12/site-packages/"
	writeFiles(t, dir, map[string]string{
		"bin/python3.12": "", site + "ansible/module_utils/basic.py": "", site + "ansible/release.py": "__version__ = '2.19.0'",
		site + "ansible_collections/a/b/roles/r/tasks/main.yml": "", site + "ansible_collections/a/b/playbooks/sub/p.yaml": "",
	})
	x := mustOpen(t, Options{AnsibleRoot: dir})
	if x.Python != dir+"/bin/python3.12" || x.Minor() != 19 {
		t.Errorf("got %+v", x.Installation)
	}
	want := Role{"r", dir + "/" + site + "ansible_collections/a/b/roles/r", "a.b"}
	for _, name := range []string{"a.b.r", "r"} {
		if role, err := x.Role(name, RoleSearch{PlayDir: dir, Collections: []string{"c.d", "a.b"}}); role != want || err != nil {
			t.Errorf("%s: got %+v, %v", name, role, err)
		}
	}
	for name, found := range map[string]bool{"a.b.sub.p": true, "a.b.sub.p.yaml": true, "a.b.sub.p.yml": false, "p.yaml": false} {
		if path := x.Playbook(name); (path != "") != found {
			t.Errorf("%s: got %q", name, path)
		}
	}
}

func TestPluginsByKindAndName(t *testing.T) {
	dir := t.TempDir()
	const lookups = "collections/ansible_collections/a/b/plugins/lookup/"
	writeFiles(t, dir, map[string]string{
		"ansible/module_utils/basic.py": "", "ansible/plugins/lookup/file.py": "", "ansible/plugins/lookup/env.py": "",
		"ansible/config/ansible_builtin_runtime.yml": "plugin_routing: {lookup: {moved: {redirect: a.b.old}, lost: {redirect: c.d.lost}}}",
		runtimeOfAB:              "plugin_routing: {lookup: {old: {redirect: a.b.new, deprecation: {}}, gone: {tombstone: {}}}}",
		lookups + "new.py":       "",
		lookups + "sub/deep.py":  "",
		"lookup_plugins/file.py": "", "lookup_plugins/shell.sh": "", "lookup_plugins/__init__.py": "",
		"role/lookup_plugins/file.py": "", "role/lookup_plugins/late.py": "",
		"set/x/late.py": "", "set/only.py": "",
	})
	config, err := ansiblecfg.Load(ansiblecfg.Options{NoFile: true, LookupEnv: func(name string) (string, bool) {
		return dir + "/set", name == "ANSIBLE_LOOKUP_PLUGINS"
	}})
	if err != nil {
		t.Fatal(err)
	}
	x := mustOpen(t, Options{AnsibleRoot: dir, PlaybookDir: dir, Config: config})
	if before, _ := x.Find(Lookup, "late", nil); before.Path != dir+"/set/x/late.py" {
		t.Errorf("before its role was added, late is %q", before.Path)
	}
	x.AddDir(dir + "/role")
	for name, want := range map[string]string{
		"file": "/lookup_plugins/file.py", "ansible.legacy.file": "/lookup_plugins/file.py",
		"ansible.builtin.file": "/ansible/plugins/lookup/file.py", "env": "/ansible/plugins/lookup/env.py",
		"late": "/role/lookup_plugins/late.py", "only": "/set/only.py",
		"moved": "/" + lookups + "new.py", "a.b.sub.deep": "/" + lookups + "sub/deep.py",
		"shell":    `there is no lookup plugin named "shell"`,
		"lost":     `there is no lookup plugin named "c.d.lost", which ansible.builtin.lost stands for`,
		"a.b.gone": "lookup plugin a.b.gone has been removed",
	} {
		plugin, err := x.Find(Lookup, name, nil)
		got := strings.TrimPrefix(plugin.Path, dir)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if moved, _ := x.Find(Lookup, "moved", nil); !slices.Equal(moved.Deprecations, []string{"lookup plugin a.b.old is deprecated"}) {
		t.Errorf("got %q", moved.Deprecations)
	}
	files := strings.ReplaceAll(strings.Join(x.Files(Lookup), " "), dir, "")
	if files != "/lookup_plugins/file.py /role/lookup_plugins/file.py /role/lookup_plugins/late.py /set/x/late.py /set/only.py" {
		t.Errorf("files: %s", files)
	}
}
