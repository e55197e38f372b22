package e2e

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

// exampleShell works in a copy of a directory of examples/, with Ansible's modules at hand.
func exampleShell(t *testing.T, dir string) *shell {
	t.Helper()
	sh := newShell(t).withAnsible()
	sh.env = append(sh.env, "XDG_RUNTIME_DIR="+testenv.TempDir(t))
	if err := os.CopyFS(sh.dir, os.DirFS(filepath.Join("../examples", dir))); err != nil {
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

// readSession splits a console block into its commands and their output.
func readSession(session string) (script, output string) {
	script = "set -e\n"
	for line := range strings.Lines(session) {
		isContinued := strings.HasSuffix(script, "|\n") || strings.HasSuffix(script, "\\\n")
		if command, ok := strings.CutPrefix(line, "$ "); ok || isContinued {
			script += command
		} else {
			output += line
		}
	}
	return script, output
}

// A console block is a session in examples/shop: its commands must print exactly what it shows.
func TestDocumentedSessions(t *testing.T) {
	t.Parallel()
	for _, page := range append(programPages(), "README.md", "docs/recipes.md", "docs/records.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			for _, session := range matchesIn(t, page, "(?s)```console\n(.*?)```") {
				script, want := readSession(session)
				if got := exampleShell(t, "shop").output(script); got != want {
					t.Errorf("%sprinted:\n%s", session, got)
				}
			}
		})
	}
}

func programPages() (pages []string) {
	for _, program := range programs() {
		pages = append(pages, "docs/"+program+".md")
	}
	return pages
}

func TestDocumentedCommands(t *testing.T) {
	t.Parallel()
	for page, dir := range map[string]string{
		"docs/recipes.md": "shop", "docs/vars-resolve.md": "shop", "docs/output.md": ".", "docs/settings.md": ".",
	} {
		for _, script := range matchesIn(t, page, "(?s)```sh\n(.*?)```") {
			exampleShell(t, dir).output("set -e\n" + script)
		}
	}
	sh := exampleShell(t, "shop")
	for _, line := range matchesIn(t, "docs/from-ansible.md", "(?m)^\\| `ansible.*` \\| `(.*)` \\|$") {
		sh.output(strings.ReplaceAll(line, `\|`, "|"))
	}
}

// sectionsOf returns the text under each heading of a page, less its code blocks, by the anchor that GitHub gives it.
func sectionsOf(t *testing.T, page string) map[string]string {
	t.Helper()
	prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(matchesIn(t, page, "(?s)(.+)")[0], "")
	punctuation := regexp.MustCompile(`[^\w -]`)
	sections := map[string]string{}
	for _, section := range regexp.MustCompile(`(?m)^#+ `).Split(prose, -1) {
		heading, _, _ := strings.Cut(section, "\n")
		sections[strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")] += section
	}
	return sections
}

type link struct{ file, anchor string }

// linksIn returns the links into the repository that some text of a page holds.
func linksIn(page, text string) (links []link) {
	for _, match := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
		links = append(links, link{filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]})
	}
	return links
}

func TestDocumentedLinks(t *testing.T) {
	t.Parallel()
	pages, _ := fs.Glob(os.DirFS(".."), "docs/*.md")
	for _, page := range append(pages, "README.md") {
		for _, text := range sectionsOf(t, page) {
			for _, to := range linksIn(page, text) {
				if _, err := os.Stat(filepath.Join("..", to.file)); err != nil {
					t.Errorf("%s: %v", page, err)
				} else if to.anchor != "" && sectionsOf(t, to.file)[to.anchor] == "" {
					t.Errorf("%s: %s has no heading for #%s", page, to.file, to.anchor)
				}
			}
		}
	}
}

// A program's flags stand in the table under "Flags", or in a shared one that the text after that table links to.
func TestDocumentedFlags(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	for i, page := range programPages() {
		tables := sectionsOf(t, page)["flags"]
		for _, to := range linksIn(page, tables[strings.LastIndex(tables, "|")+1:]) {
			tables += sectionsOf(t, to.file)[to.anchor]
		}
		unlisted, unknown := flagsOf(sh, programs()[i]), []string{}
		for _, flag := range flagsInTables(tables) {
			if at := slices.Index(unlisted, flag); at >= 0 {
				unlisted = slices.Delete(unlisted, at, at+1)
			} else {
				unknown = append(unknown, flag)
			}
		}
		if len(unlisted)+len(unknown) > 0 {
			t.Errorf("%s lacks the flags %v; it lists %v twice, or although the program lacks them", page, unlisted, unknown)
		}
	}
}

// flagsInTables returns the flags that first columns name, with both forms of --[no-]name.
func flagsInTables(text string) (flags []string) {
	flag := regexp.MustCompile("`(--?)(\\[no-])?(\\w[\\w-]*)")
	for line := range strings.Lines(text) {
		if cell, _, isRow := strings.Cut(line, " | "); isRow {
			for _, match := range flag.FindAllStringSubmatch(cell, -1) {
				flags = append(flags, match[1]+match[3])
				if match[2] != "" {
					flags = append(flags, "--no-"+match[3])
				}
			}
		}
	}
	return flags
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
