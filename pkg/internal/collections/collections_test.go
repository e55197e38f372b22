package collections

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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

func mustFind(t *testing.T, options Options) *Installation {
	t.Helper()
	in, err := Find(options)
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
		in := mustFind(t, Options{})
		if _, found := in.Dir("a.b"); in.Root != filepath.Join(dir, layout.site, "ansible") || in.Version != "2.17.1" || !found {
			t.Errorf("%s: root %q, version %q, collection found: %v", layout.name, in.Root, in.Version, found)
		}
		if given := mustFind(t, Options{AnsibleRoot: filepath.Dir(in.Root)}); given.Root != in.Root {
			t.Errorf("%s: the given root became %q", layout.name, given.Root)
		}
	}
	if _, err := Find(Options{AnsibleRoot: t.TempDir()}); err == nil {
		t.Error("an empty folder passed for ansible-core")
	}
}

const runtimeOfAB = "collections/ansible_collections/a/b/meta/runtime.yml"

func TestRememberedRouteFollowsAnEdit(t *testing.T) {
	dir := t.TempDir()
	for _, target := range []string{"c.d.one", "c.d.one", "c.d.two"} {
		writeFiles(t, dir, map[string]string{runtimeOfAB: "plugin_routing:\n modules:\n  odd: 1\n  'm': {redirect: " + target + "}"})
		in := mustFind(t, Options{PlaybookDir: dir, Cache: cache.Open(dir + "/cache")})
		if route, err := in.Route("a.b", "modules", "m"); route.Redirect != target || err != nil {
			t.Errorf("got %+v, %v; want %s", route, err, target)
		}
		if route, err := in.Route("a.b", "action", "m"); route != (Route{}) || err != nil {
			t.Errorf("another kind gave %+v, %v", route, err)
		}
		if _, err := in.Route("a.b", "modules", "odd"); err == nil || !strings.Contains(err.Error(), "runtime.yml:3:") {
			t.Errorf("a bad entry gave %v", err)
		}
	}
}

func TestActionGroupsExtendEachOther(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{runtimeOfAB: `action_groups:
  big: [one, {metadata: {extend_group: [small, not.installed.group]}}]
  small: [c.d.two, {metadata: {extend_group: big}}]`})
	in := mustFind(t, Options{PlaybookDir: dir})
	if members, found, err := in.ActionGroup("a.b.big"); !slices.Equal(members, []string{"a.b.one", "c.d.two"}) || !found || err != nil {
		t.Errorf("got %q, %v, %v", members, found, err)
	}
	if _, found, _ := in.ActionGroup("a.b.absent"); found {
		t.Error("found a group that does not exist")
	}
}
