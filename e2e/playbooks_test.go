package e2e

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

var recordAnswers = flag.Bool("record", false, "run ansible-playbook, and write its answers to the cases' .golden files")

// TestPlaybooksMatchAnsible runs each case with play-run, and compares it with what ansible-playbook
// was recorded to do: each host's results in order, what debug printed, the recap, the exit status
// and the files in out/. To record a new or changed case:
//
//	go test ./e2e -run 'TestPlaybooks/^NAME$' -record
//
// A case is an archive with a site.yml. Its comment may have these lines:
//
//	args: FLAGS     for both programs
//	fleet: N        use N hosts on a real sshd, rather than the local hosts of testdata/playbooks/hosts
//	need: PROGRAMS  skip unless these are installed
//	exit: N         play-run's exit status, where it differs on purpose
//	twice: yes      a second run by play-run must change nothing
func TestPlaybooksMatchAnsible(t *testing.T) {
	paths, _ := filepath.Glob("testdata/playbooks/cases/*.txtar")
	if len(paths) < 40 {
		t.Fatalf("only %d cases", len(paths))
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			c := newPlaybookCase(t, path)
			if *recordAnswers {
				c.record()
			}
			want, got := c.recorded(), c.runOurs()
			if changes := diff.Diff("ansible-playbook", want, "play-run", c.story(got)); changes != nil {
				t.Fatalf("%s\n%s", changes, got.stderr)
			}
			if c.header("twice") != "" {
				if again := c.output("play-run " + c.args + " --only changed"); again != "" {
					t.Errorf("a second run changed something:\n%s", again)
				}
			}
		})
	}
}

type playbookCase struct {
	*shell
	archive *txtar.Archive
	golden  string // the path of Ansible's recorded answer
	args    string
	varying []string // pairs of text that differs between runs, and what stands for it in a story
}

func newPlaybookCase(t *testing.T, path string) *playbookCase {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	c := &playbookCase{shell: newShell(t), archive: archive, golden: strings.TrimSuffix(path, ".txtar") + ".golden"}
	if *recordAnswers || testenv.HasAnsible() {
		c.withAnsible()
	}
	for program := range strings.FieldsSeq(c.header("need")) {
		testenv.Need(t, program)
	}
	c.varying = []string{c.dir, "$WORK", c.home, "$HOME"}
	inventory := "hosts"
	if n, _ := strconv.Atoi(c.header("fleet")); n > 0 {
		fleet := testenv.Fleet(t, n)
		inventory = fleet.Inventory + " -i hosts"
		c.varying = append(c.varying, fleet.Dir, "$FLEET")
	}
	c.args = "-i " + inventory + " site.yml " + c.header("args")
	return c
}

// heading is a golden file's first line. Its checksum ties the answer to the case that it was given for.
func (c *playbookCase) heading() []byte {
	input := txtar.Format(&txtar.Archive{
		Comment: []byte(c.header("args") + c.header("fleet") + c.header("exit")),
		Files:   c.archive.Files,
	})
	return fmt.Appendf(nil, "# Recorded from ansible-core 2.20 for case %.6x\n", sha256.Sum256(input))
}

func (c *playbookCase) record() {
	run := c.runAnsible()
	if status := c.header("exit"); status != "" {
		run.status, _ = strconv.Atoi(status)
	} else if len(run.events) == 0 {
		c.t.Fatalf("Ansible ran nothing:\n%s", run.stderr)
	}
	if err := os.WriteFile(c.golden, append(c.heading(), c.story(run)...), 0o644); err != nil {
		c.t.Fatal(err)
	}
}

func (c *playbookCase) recorded() []byte {
	text, _ := os.ReadFile(c.golden)
	story, isCurrent := bytes.CutPrefix(text, c.heading())
	if !isCurrent {
		c.t.Fatalf("%s is missing or stale; run: go test ./e2e -run '^%s$' -record", c.golden, c.t.Name())
	}
	return story
}

func (c *playbookCase) header(name string) string {
	match := regexp.MustCompile(`(?m)^` + name + `: (.*)$`).FindSubmatch(c.archive.Comment)
	if match == nil {
		return ""
	}
	return string(match[1])
}

// unpack starts afresh in the same directory, so that both programs see the same paths.
func (c *playbookCase) unpack() {
	c.output("rm -rf ./* && mkdir -m 755 out && cp " + filepath.Join(testenv.Root(c.t), "e2e/testdata/playbooks/hosts") + " .")
	for _, file := range c.archive.Files {
		c.write(file.Name, string(file.Data))
	}
}
