package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/fleetpipe/fleetpipe/"

// graph has, for each directory, the other directories that it imports. A directory stands for the packages
// below it too, except those that have an entry of their own.
type graph map[string][]string

// drawnGraph reads the import graph of docs/architecture.md.
func drawnGraph(t *testing.T) graph {
	drawn := graph{}
	for line := range strings.Lines(matchesIn(t, "docs/architecture.md", "(?s)```imports\n(.*?)```")[0]) {
		importers, imported, _ := strings.Cut(line, "→")
		for dir := range strings.FieldsSeq(importers) {
			drawn[dir] = strings.Fields(imported)
		}
	}
	return drawn
}

// dirOf returns the entry that covers a package, or "." if none does.
func (g graph) dirOf(pkg string) string {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if _, listed := g[pkg]; listed {
			break
		}
	}
	return pkg
}

// below returns every directory that arrows lead to from one.
func (g graph) below(dir string) []string {
	found := slices.Clone(g[dir])
	for i := 0; i < len(found); i++ {
		for _, next := range g[found[i]] {
			if !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return found
}

func TestImportsFollowTheDrawnGraph(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	drawn, actual := drawnGraph(t), graph{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], modulePath)
		from := drawn.dirOf(pkg)
		if from == "." {
			t.Errorf("docs/architecture.md does not draw %s", pkg)
			continue
		}
		actual[from] = append(actual[from], from)
		for _, imported := range paths[1:] {
			imported, isOurs := strings.CutPrefix(imported, modulePath)
			if to := drawn.dirOf(imported); isOurs && to != from {
				actual[from] = append(actual[from], to)
				if !slices.Contains(drawn.below(from), to) {
					t.Errorf("%s imports %s, but in docs/architecture.md no arrows lead from %s to %s", pkg, imported, from, to)
				}
			}
		}
	}
	for from, arrows := range drawn {
		for _, to := range append(arrows, from) {
			if !slices.Contains(actual[from], to) {
				t.Errorf("docs/architecture.md draws %s → %s, which the code does not have", from, to)
			}
		}
		if slices.Contains(drawn.below(from), from) {
			t.Errorf("%s is in a cycle", from)
		}
	}
}

// These hold however the graph is redrawn.
func TestStagesStayApart(t *testing.T) {
	drawn := drawnGraph(t)
	for from, forbidden := range map[string][]string{
		"pkg/daemon":            {"pkg/internal/template", "pkg/internal/yaml", "pkg/internal/content"},
		"pkg/payload":           {"pkg/remote"},
		"pkg/inventory":         {"pkg/internal/scope", "pkg/remote"},
		"pkg/internal/playbook": {"pkg/payload"},
	} {
		for _, to := range forbidden {
			if drawn[from] == nil || drawn[to] == nil || slices.Contains(drawn.below(from), to) {
				t.Errorf("%s and %s must both be drawn, with no arrows from the first to the second", from, to)
			}
		}
	}
}

func TestSharedInternalsStayFew(t *testing.T) {
	const most = 18
	if dirs, err := os.ReadDir("../pkg/internal"); err != nil || len(dirs) > most {
		t.Errorf("pkg/internal has %d directories (%v); group them by theme to have at most %d", len(dirs), err, most)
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
