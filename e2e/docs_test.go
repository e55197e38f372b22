package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

// exampleShell works in a copy of a folder of examples/, with Ansible's modules at hand.
func exampleShell(t *testing.T, folder string) *shell {
	t.Helper()
	sh := newShell(t).withAnsible()
	sh.env = append(sh.env, "XDG_RUNTIME_DIR="+testenv.TempDir(t))
	if err := os.CopyFS(sh.dir, os.DirFS(filepath.Join("../examples", folder))); err != nil {
		t.Fatal(err)
	}
	return sh
}

// matchesIn returns the first group of each match in a page, and insists that there are some.
func matchesIn(t *testing.T, page, pattern string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", page))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", page, pattern)
	}
	return found
}

func TestDocumentedSessions(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"README.md", "docs/recipes.md"} {
		for _, session := range matchesIn(t, page, "(?s)```console\n(.*?)```") {
			script, want := "set -e\n", ""
			for line := range strings.Lines(session) {
				isContinued := strings.HasSuffix(script, "|\n") || strings.HasSuffix(script, "\\\n")
				if command, ok := strings.CutPrefix(line, "$ "); ok || isContinued {
					script += command
				} else {
					want += line
				}
			}
			if got := exampleShell(t, "shop").output(script); got != want {
				t.Errorf("%s:\n%sprinted:\n%s", page, session, got)
			}
		}
	}
}

func TestDocumentedCommands(t *testing.T) {
	t.Parallel()
	for page, folder := range map[string]string{"docs/recipes.md": "shop", "docs/output.md": ".", "docs/settings.md": "."} {
		for _, script := range matchesIn(t, page, "(?s)```sh\n(.*?)```") {
			exampleShell(t, folder).output("set -e\n" + script)
		}
	}
	sh := exampleShell(t, "shop")
	for _, line := range matchesIn(t, "docs/from-ansible.md", "(?m)^\\| `ansible.*` \\| `(.*)` \\|$") {
		sh.output(strings.ReplaceAll(line, `\|`, "|"))
	}
}

func TestDocumentedLinks(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md") {
		text, _ := os.ReadFile(page)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.env = append(sh.env, goEnvironment(t)...)
	out := sh.output(filepath.Join(testenv.Root(t), "scripts", "demo"))
	for _, want := range []string{`"total":21.5`, "\nhi localhost\n", "ok=1"} {
		if !strings.Contains(out, want) {
			t.Errorf("the demo did not print %q:\n%s", want, out)
		}
	}
}
