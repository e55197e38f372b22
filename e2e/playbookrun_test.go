package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// playbookRun is what one program made of a case.
type playbookRun struct {
	finished
	events []*value.Dict
	recap  []string
	files  []string
}

func (c *playbookCase) runAnsible() playbookRun {
	plugins := filepath.Join(testenv.Root(c.t), "e2e/testdata/playbooks")
	run := c.runProgram("ANSIBLE_STDOUT_CALLBACK=events ANSIBLE_CALLBACK_PLUGINS=" + plugins +
		" ANSIBLE_PIPELINING=1 ANSIBLE_TIMEOUT=60 ANSIBLE_SSH_ARGS='-o ControlMaster=auto -o ControlPersist=5'" +
		" PYTHONDONTWRITEBYTECODE=1 ansible-playbook " + c.args + " </dev/null")
	if last := len(run.events) - 1; last >= 0 && run.events[last].Has("recap") {
		counts := value.Field[*value.Dict](run.events[last], "recap")
		for _, host := range slices.Sorted(slices.Values(counts.Names())) {
			run.recap = append(run.recap, recapLine(host, func(column string) int {
				return value.Field[int](value.Field[*value.Dict](counts, host), strings.Replace(column, "failed", "failures", 1))
			}))
		}
		run.events = run.events[:last]
	}
	return run
}

// runOurs runs the case twice, since the recap is part of the text display alone.
func (c *playbookCase) runOurs() playbookRun {
	text := c.runProgram("play-run --output text --save ~/saved -T 60 " + c.args)
	if !testenv.HasAnsible() && regexp.MustCompile("ansible-(core|galaxy)").MatchString(text.stdout+text.stderr) {
		testenv.Skip(c.t, "the case runs modules that only an installed ansible-core has")
	}
	run := c.runProgram("play-run -T 60 " + c.args)
	if _, recap, found := strings.Cut(text.stdout, "PLAY RECAP\n"); found && run.status != 1 {
		for line := range strings.Lines(recap) {
			run.recap = append(run.recap, strings.Join(strings.Fields(line), " "))
		}
		if again := c.run("remote-exec --output text <~/saved"); !strings.HasSuffix(again.stdout, recap) || again.status != text.status {
			c.t.Errorf("the run ended with status %d and:\n%sbut the saved one with %d and:\n%s", text.status, recap, again.status, again.stdout)
		}
	}
	return run
}

func recapLine(host string, count func(column string) int) string {
	line := host + " :"
	for _, column := range []string{"ok", "changed", "unreachable", "failed", "skipped", "rescued", "ignored"} {
		line += fmt.Sprintf(" %s=%d", column, count(column))
	}
	return line
}

func (c *playbookCase) runProgram(line string) playbookRun {
	c.unpack()
	run := playbookRun{finished: c.run("umask 022; " + line)}
	for text := range strings.Lines(run.stdout) {
		if event := (&value.Dict{}); event.UnmarshalJSON([]byte(text)) == nil {
			run.events = append(run.events, event)
		}
	}
	out := filepath.Join(c.dir, "out")
	err := filepath.Walk(out, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path) // a directory has none
		target, _ := os.Readlink(path)  // nor has a file
		run.files = append(run.files, fmt.Sprintf("file %s %v %q %s", strings.TrimPrefix(path, out), info.Mode(), content, target))
		return nil
	})
	if err != nil {
		c.t.Fatal(err)
	}
	return run
}

// story tells a run in a form that depends neither on its directories nor on how hosts were interleaved.
func (c *playbookCase) story(r playbookRun) []byte {
	events := slices.Clone(r.events)
	slices.SortStableFunc(events, func(a, b *value.Dict) int {
		return strings.Compare(value.Field[string](a, "host"), value.Field[string](b, "host"))
	})
	var lines []string
	for _, event := range events {
		lines = append(lines, tellEvent(event))
	}
	lines = slices.Concat(lines, r.recap, r.files, []string{"exit " + strconv.Itoa(r.status), ""})
	return []byte(strings.NewReplacer(c.varying...).Replace(strings.Join(lines, "\n")))
}

func tellEvent(event *value.Dict) string {
	field := func(name string) string { return value.Field[string](event, name) }
	result := value.Field[*value.Dict](event, "result")
	line := fmt.Sprintf("%s | %s | %s | %s", field("host"), field("play"), field("task"), field("status"))
	item, inLoop := event.Get("item")
	if label, isLabelled := event.Get("label"); isLabelled {
		item = label
	}
	switch {
	case result.Has("censored"):
		return line + " censored " + strconv.FormatBool(inLoop)
	case inLoop:
		line += " item=" + canonical(item)
	}
	if !strings.HasSuffix(field("module"), "debug") || result.Has("results") || field("status") != "ok" && field("status") != "changed" {
		return line
	}
	// Callbacks are not shown a result's own flags.
	printed := result.Filter(func(name string, _ any) bool { return name != "failed" && name != "changed" })
	return line + " " + canonical(withoutAsides(printed))
}

// withoutAsides drops, at every depth, what only Ansible's display adds to a result.
func withoutAsides(v any) any {
	switch v := v.(type) {
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = withoutAsides(item)
		}
		return value.NewList(items...)
	case *value.Dict:
		kept := &value.Dict{}
		for name, field := range v.All() {
			if !strings.HasPrefix(name, "_ansible") && name != "deprecations" && name != "warnings" {
				kept.Set(name, withoutAsides(field))
			}
		}
		return kept
	}
	return v
}

func canonical(v any) string {
	text, err := value.JSONStyle{SortKeys: true}.Append(nil, v)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
