package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func dependencies(t *testing.T, pkg string) []string {
	t.Helper()
	out, err := exec.Command("go", "list", "-deps", "../pkg/"+pkg).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(strings.ReplaceAll(string(out), "github.com/fleetpipe/fleetpipe/pkg/", ""))
}

func TestImportsPointOneWay(t *testing.T) {
	chain := []string{"play", "payload", "vars", "inventory", "internal/template/jinja", "value"}
	forbidden := map[string][]string{"remote": chain[:len(chain)-1], "daemon": chain[:len(chain)-1]}
	for i, pkg := range chain[1:] {
		forbidden[pkg] = append(slices.Clone(chain[:i+1]), "remote", "remote/internal/link")
	}
	for pkg, others := range forbidden {
		for _, dependency := range dependencies(t, pkg) {
			if slices.Contains(others, dependency) {
				t.Errorf("%s depends on %s", pkg, dependency)
			}
		}
	}
}

func TestPythonForHostsCompilesOnTheOldestVersion(t *testing.T) {
	const script = `
import ast, pathlib, sys
paths = [path for path in pathlib.Path(sys.argv[1]).rglob("*.py") if "testdata" not in path.parts]
assert paths
for path in paths:
    ast.parse(path.read_bytes(), str(path), **({"feature_version": (3, 6)} if sys.version_info >= (3, 8) else {}))
`
	for python := range strings.FieldsSeq(cmp.Or(os.Getenv("FLEETPIPE_TEST_PYTHONS"), "python3")) {
		if out, err := exec.Command(python, "-c", script, filepath.Join("..", "pkg")).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", python, err, out)
		}
	}
}
