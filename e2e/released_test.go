package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// releasedLines returns the lines of the files in testdata/released/*/ that match a pattern, less comments.
func releasedLines(t *testing.T, pattern string) (lines []string) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/released/*/" + pattern)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	if len(lines) == 0 {
		t.Fatalf("nothing is stored in %s", pattern)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line[0] == '#' })
}

// releasedFlag is a line of flags.txt, whose head explains the columns.
type releasedFlag struct {
	forms           []string
	argument, value string
}

func TestReleasedFlagsAndSettingsKeepTheirMeaning(t *testing.T) {
	for _, program := range programs() {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			for _, line := range releasedLines(t, "flags.txt") {
				columns := strings.Split(line, "|")
				if owners := strings.Fields(columns[3]); owners[0] == "all" || slices.Contains(owners, program) {
					releasedFlag{strings.Fields(columns[0]), strings.TrimSpace(columns[1]), strings.TrimSpace(columns[2])}.check(sh, program)
				}
			}
		})
	}
}

func (f releasedFlag) check(sh *shell, program string) {
	if f.value == "-" {
		f.checkOffered(sh, program)
		return
	}
	name := strings.TrimPrefix(f.forms[0], "--")
	if f.value == "false" {
		name = strings.TrimPrefix(name, "no-")
	}
	var ways []string
	for _, form := range f.forms {
		ways = append(ways, fmt.Sprint(program, " ", form, " ", f.argument))
	}
	if !strings.Contains(f.argument, " ") { // a flag with two arguments has no other form
		text := f.argument
		if text == "" {
			text = f.value
		}
		ways = append(ways,
			fmt.Sprintf("FLEETPIPE_%s=%s %s", strings.ToUpper(strings.ReplaceAll(name, "-", "_")), text, program),
			fmt.Sprintf("mkdir -p etc && echo '%s: %s' > etc/config.yml && %s --config-dir etc", name, f.value, program))
	}
	for _, way := range ways {
		shown, _ := value.ParseJSON(sh.output(way + " --show-config"))
		settings := value.Field[*value.Dict](shown.(*value.Dict), "settings")
		if got, _ := value.Field[*value.Dict](settings, name).Get("value"); canonical(got) != f.value {
			sh.t.Errorf("%s: %s is %s, and was %s", way, name, canonical(got), f.value)
		}
	}
}

// checkOffered looks in the completion script for fish, which has a line for each flag that the parser knows.
func (f releasedFlag) checkOffered(sh *shell, program string) {
	pattern := "-l " + strings.TrimPrefix(f.forms[0], "--")
	if len(f.forms) > 1 {
		pattern = "-s " + strings.TrimPrefix(f.forms[1], "-") + " " + pattern
	}
	if f.argument == "" {
		pattern += " -d "
	} else {
		pattern += " -[rx] "
	}
	if !regexp.MustCompile(pattern).MatchString(sh.output(program + " --completion fish")) {
		sh.t.Errorf("%s no longer has the flag %s %s", program, f.forms, f.argument)
	}
}

func TestReleasedRecordsAreReadWhole(t *testing.T) {
	for _, line := range releasedLines(t, "stored/*.jsonl") {
		object, err := value.ParseJSON(line)
		if err != nil {
			t.Fatal(err)
		}
		r, err := record.FromDict(object.(*value.Dict))
		if err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		if again, err := r.Dict(); err != nil || canonical(again) != canonical(object) {
			t.Errorf("%s came back as %s (%v)", line, canonical(again), err)
		}
	}
}
