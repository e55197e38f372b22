package bundle

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
)

var allModules = flag.Bool("all-modules", false, "compare every module with Ansible's builder, not a sample")

func installedFinder(t testing.TB) *modules.Finder {
	t.Helper()
	t.Setenv("PATH", testenv.Ansible(t))
	t.Setenv("HOME", t.TempDir())
	return newFinder(t, "", t.TempDir())
}

// pythonModules returns the modules of the three collections that can run from a zip.
func pythonModules(t *testing.T, finder *modules.Finder) []*modules.Module {
	t.Helper()
	var found []*modules.Module
	for _, collection := range []string{fqcn.Builtin, "ansible.posix", "community.general"} {
		dir, installed := finder.Content.Collection(collection)
		if dir += "/plugins"; collection == fqcn.Builtin {
			dir = finder.Content.Root
		} else if !installed {
			testenv.Skip(t, "%s is not installed", collection)
		}
		paths, _ := filepath.Glob(dir + "/modules/[a-z]*.py")
		for i, path := range paths {
			name := strings.TrimSuffix(filepath.Base(path), ".py")
			if !*allModules && i%60 != 1 && name != "setup" {
				continue
			}
			module, err := finder.FindFile(collection + "." + name)
			if source, _ := os.ReadFile(path); err != nil && bytes.Contains(source, []byte("AnsibleModule(")) {
				t.Logf("%s.%s: %v", collection, name, err)
			} else if err == nil && module.Style == modules.Python {
				found = append(found, module)
			}
		}
	}
	if len(found) < 10 {
		t.Fatalf("found only %d modules", len(found))
	}
	return found
}

func runPython(t *testing.T, finder *modules.Finder, script, input string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(finder.Content.Python, "-B", "-W", "ignore", "testdata/"+script)
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(input), &stderr, append(os.Environ(), "LC_ALL=C.UTF-8")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return string(out)
}

func TestClosuresHoldAllThatAnsiblePacks(t *testing.T) {
	finder := installedFinder(t)
	found := pythonModules(t, finder)
	var requests strings.Builder
	for _, module := range found {
		fmt.Fprintln(&requests, module.Import, module.File.Path)
	}
	answers := json.NewDecoder(strings.NewReader(runPython(t, finder, "ansible_closures.py", requests.String())))
	var shared memo
	stripped := map[string]string{}
	for _, module := range found {
		var want []string
		if err := answers.Decode(&want); err != nil || len(want) < 30 {
			t.Fatalf("%s: Ansible packed %q, %v", module.Import, want, err)
		}
		c := newClosure(finder, nil, &shared)
		zip, err := build(c, Request{Modules: []*modules.Module{module}})
		if err != nil {
			t.Errorf("%s: %v", module.Import, err)
			continue
		}
		got, _ := Files(zip.Data)
		if missing := slices.DeleteFunc(want, func(path string) bool { return slices.Contains(got, path) }); len(missing) > 0 {
			t.Errorf("%s lacks %q", module.Import, missing)
		}
		for _, m := range c.members {
			if strings.HasSuffix(m.origin.Path, ".py") {
				stripped[m.origin.Path] = m.source
			}
		}
	}
	sources, _ := json.Marshal(stripped)
	if changed := runPython(t, finder, "same_code.py", string(sources)); changed != "" {
		t.Errorf("stripping changed the code of:\n%s", changed)
	}
	t.Logf("%d modules, %d files", len(found), len(stripped))
}

func BenchmarkPack(b *testing.B) {
	finder := installedFinder(b)
	ping, err := finder.FindFile("ping")
	if err != nil {
		b.Fatal(err)
	}
	warm := b.TempDir()
	for name, dir := range map[string]func() string{"cold": b.TempDir, "warm": func() string { return warm }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := NewPacker(finder, cache.Open(dir())).Pack(Request{Modules: []*modules.Module{ping}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
