package bundle

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
)

const (
	importBasic = "from ansible.module_utils import basic\n"
	acme        = "collections/ansible_collections/acme/tools/"
)

// project is a playbook's directory with a tiny ansible-core inside it.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T, files map[string]string) project {
	t.Helper()
	p := project{t, t.TempDir()}
	p.write("ansible/module_utils/basic.py", "")
	p.write("ansible/release.py", "__version__ = '2.20.3'")
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

func (p project) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		p.t.Fatal(err)
	}
}

func newFinder(t testing.TB, root, dir string) *modules.Finder {
	t.Helper()
	index, err := content.Open(content.Options{AnsibleRoot: root, PlaybookDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return &modules.Finder{Content: index, Log: slog.New(slog.DiscardHandler)}
}

// pack does what a new process would.
func (p project) pack(name string) (*Bundle, error) {
	p.t.Helper()
	finder := newFinder(p.t, p.dir, p.dir)
	module, err := finder.FindFile(name)
	if err != nil {
		p.t.Fatal(err)
	}
	return NewPacker(finder, cache.Open(p.dir+"/cache")).Pack(Request{Modules: []*modules.Module{module}})
}

func (p project) mustPack(name string) *Bundle {
	p.t.Helper()
	bundle, err := p.pack(name)
	if err != nil {
		p.t.Fatal(err)
	}
	return bundle
}

func contentOf(t *testing.T, bundle *Bundle, path string) string {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(bundle.Data), int64(len(bundle.Data)))
	if err != nil {
		t.Fatal(err)
	}
	data, err := fs.ReadFile(archive, path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestClosureOfCollectionModule(t *testing.T) {
	p := newProject(t, map[string]string{
		acme + "meta/runtime.yml": "plugin_routing: {module_utils: {old: {redirect: acme.tools.new}}}",
		acme + "plugins/modules/m.py": "from ..module_utils.pkg import attribute\nfrom ..module_utils import old\n" +
			"from ansible.module_utils.six.moves import urllib\ntry:\n import ansible.module_utils.absent\nexcept: pass\n",
		acme + "plugins/module_utils/pkg/__init__.py": "from . import sibling\nfrom ..bare import leaf",
		acme + "plugins/module_utils/pkg/sibling.py":  "def f():\n from ansible.module_utils.mine import g",
		acme + "plugins/module_utils/bare/leaf.py":    "",
		acme + "plugins/module_utils/new.py":          "",
		acme + "plugins/module_utils/unused.py":       "",
		"ansible/module_utils/six/__init__.py":        "",
		"ansible/module_utils/mine.py":                "core = 1",
		"module_utils/mine.py":                        "custom = 1",
	})
	bundle := p.mustPack("acme.tools.m")
	got, _ := Files(bundle.Data)
	want := strings.Fields(strings.ReplaceAll(`ansible/__init__.py ansible/module_utils/__init__.py ansible/module_utils/basic.py
		ansible/module_utils/mine.py ansible/module_utils/six/__init__.py ansible_collections/__init__.py
		ansible_collections/acme/__init__.py ansible_collections/acme/tools/__init__.py @/__init__.py @/module_utils/__init__.py
		@/module_utils/bare/__init__.py @/module_utils/bare/leaf.py @/module_utils/new.py @/module_utils/old/__init__.py
		@/module_utils/pkg/__init__.py @/module_utils/pkg/sibling.py @/modules/__init__.py @/modules/m.py
		fleetpipe_payload/__init__.py fleetpipe_payload/launch.py
		fleetpipe_payload/shortcuts/__init__.py fleetpipe_payload/shortcuts/frames.py fleetpipe_payload/shortcuts/spawn.py`, "@", "ansible_collections/acme/tools/plugins"))
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if got := contentOf(t, bundle, "ansible/module_utils/mine.py"); got != "custom = 1" {
		t.Errorf("the project's module_utils did not win: %q", got)
	}
}

func TestMissingImportIsPlaced(t *testing.T) {
	p := newProject(t, map[string]string{"library/m.py": importBasic + "\nfrom ansible.module_utils.absent import x"})
	want := p.dir + "/library/m.py:3: Could not find imported module support code for ansible.legacy.m: cannot find ansible.module_utils.absent"
	if _, err := p.pack("m"); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestOnlyAnsibleCoresOwnFilesAreStripped(t *testing.T) {
	const prose = "DOCUMENTATION = 'prose'  # note\n"
	bundle := newProject(t, map[string]string{
		"library/m.py":           prose + "from ansible.module_utils import helper, stock",
		"module_utils/helper.py": prose, "ansible/module_utils/stock.py": prose,
	}).mustPack("m")
	for path, kept := range map[string]bool{"legacy/m.py": true, "module_utils/helper.py": true, "module_utils/stock.py": false} {
		if got := contentOf(t, bundle, "ansible/"+path); strings.HasPrefix(got, prose) != kept {
			t.Errorf("%s is %q", path, got)
		}
	}
}

func TestAnUntestedReleaseGetsNoShortcuts(t *testing.T) {
	for version, want := range map[string]bool{"2.14.18": true, "2.20.3": true, "2.21.0": true, "2.22.0": false, "2.13.9": false, "2.200.0": false} {
		bundle := newProject(t, map[string]string{
			"ansible/modules/file.py": importBasic, "ansible/release.py": "__version__ = '" + version + "'",
		}).mustPack("file")
		if bundle.Tidy != want || slices.Contains(bundle.Preload, shortcuts) != want {
			t.Errorf("%s: tidy is %v, and it preloads %q", version, bundle.Tidy, bundle.Preload)
		}
	}
}

func TestAModulesShortcutNeedsAReleaseThatItWasComparedOn(t *testing.T) {
	for version, want := range map[string]string{"2.20.3": "apt", "2.16.3": "", "2.22.0": ""} {
		bundle := newProject(t, map[string]string{
			"ansible/modules/apt.py": importBasic, "ansible/release.py": "__version__ = '" + version + "'",
		}).mustPack("apt")
		if got := bundle.Shortcuts["ansible.modules.apt"]; got != want {
			t.Errorf("%s: the shortcut is %q", version, got)
		}
	}
}

func TestEmbeddedFilesArePacked(t *testing.T) {
	const manager = "from ansible.module_utils.embed import EmbedManager as M\n"
	p := newProject(t, map[string]string{
		"ansible/module_utils/embed.py": "", "ansible/module_utils/own/__init__.py": "",
		"ansible/module_utils/own/run.py": "import ansible.module_utils.absent", "ansible/module_utils/own/a.txt": "",
		"ansible/modules/both.py": manager + "a = M.embed('..module_utils.own', 'run.py')\nb = M.embed(\n  \"ansible.module_utils.own\",\n  'a.txt',\n)",
		"library/lost.py":         manager + "a = M.embed('ansible.module_utils.own', 'b.txt')",
		"library/unrelated.py":    importBasic + "a = model.embed('two', 'words')",
	})
	got, _ := Files(p.mustPack("both").Data)
	for _, name := range []string{"__init__.py", "run.py", "a.txt"} {
		if !slices.Contains(got, "ansible/module_utils/own/"+name) {
			t.Errorf("%s is not among %q", name, got)
		}
	}
	if _, err := p.pack("lost"); err == nil || !strings.Contains(err.Error(), "lost.py:2: cannot find b.txt") {
		t.Errorf("got %v", err)
	}
	p.mustPack("unrelated")
}

func TestZipDependsOnlyOnSources(t *testing.T) {
	files := map[string]string{"library/a.py": importBasic, "library/b.py": importBasic + "b = 1"}
	here, there := newProject(t, files), newProject(t, files)
	a, again, b := here.mustPack("a"), there.mustPack("a"), here.mustPack("b")
	if a.Digest != again.Digest || a.Digest == b.Digest || a.Runtime != b.Runtime {
		t.Errorf("a: %s %s, elsewhere: %s, b: %s %s", a.Digest, a.Runtime, again.Digest, b.Digest, b.Runtime)
	}
	there.write("ansible/module_utils/basic.py", "other = 1")
	if there.mustPack("a").Runtime == a.Runtime {
		t.Error("two versions of basic would share an interpreter")
	}
}

func TestRememberedZipFollowsTheDisk(t *testing.T) {
	t.Parallel()
	changes := map[string]func(project){
		"an edit that keeps size and time": func(p project) {
			path := p.dir + "/module_utils/helper.py"
			before, _ := os.Stat(path)
			p.write("module_utils/helper.py", "x = 2")
			_ = os.Chtimes(path, before.ModTime(), before.ModTime())
		},
		"an edited module":         func(p project) { p.write("library/m.py", importBasic) },
		"a file that shadows one":  func(p project) { p.write("module_utils/basic.py", "x = 2") },
		"an import that was amiss": func(p project) { p.write("module_utils/optional.py", "") },
		"a new collection":         func(p project) { p.write(acme+"plugins/module_utils/extra.py", "") },
	}
	projects := map[string]project{}
	for name := range changes {
		projects[name] = newProject(t, map[string]string{
			"library/m.py": "import ansible.module_utils.helper\nif x:\n import ansible.module_utils.optional\n" +
				" import ansible_collections.acme.tools.plugins.module_utils.extra",
			"module_utils/helper.py": "x = 1",
		})
	}
	for name, p := range projects {
		for !cache.StampOf(p.dir+"/library/m.py").Settled() || !cache.StampOf(p.dir+"/module_utils/helper.py").Settled() {
			time.Sleep(50 * time.Millisecond)
		}
		first := p.mustPack("m")
		object := filepath.Join(p.dir, "cache/objects", first.Digest)
		stored := cache.StampOf(object).Inode
		if p.mustPack("m").Digest != first.Digest || cache.StampOf(object).Inode != stored {
			t.Errorf("before %s, the zip was built again", name)
		}
		p.write("cache/objects/"+first.Digest, "damaged")
		if cache.Digest(p.mustPack("m").Data) != first.Digest {
			t.Error("a damaged zip was used")
		}
		if changes[name](p); p.mustPack("m").Digest == first.Digest {
			t.Errorf("%s went unnoticed", name)
		}
	}
}

func TestUnwritableCacheStillGivesAZip(t *testing.T) {
	bundle := newProject(t, map[string]string{"library/m.py": importBasic, "cache": "a file"}).mustPack("m")
	if bundle.Cached || bundle.Digest != cache.Digest(bundle.Data) {
		t.Errorf("cached: %v, digest %s", bundle.Cached, bundle.Digest)
	}
}

func TestOnlyAnsiblesOwnFileModulesAreTidy(t *testing.T) {
	const importExtra = "from ansible.module_utils import extra\n"
	p := newProject(t, map[string]string{
		"ansible/modules/file.py": importBasic, "ansible/modules/command.py": importBasic, "library/stat.py": importBasic,
		"ansible/modules/copy.py": importExtra, "module_utils/extra.py": "",
	})
	for name, want := range map[string]bool{"file": true, "command": false, "stat": false, "copy": false} {
		if got := p.mustPack(name).Tidy; got != want {
			t.Errorf("%s: tidy is %v", name, got)
		}
	}
}
