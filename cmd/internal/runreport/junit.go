package runreport

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// testCase is a task on a host. Its suite is the play.
type testCase struct {
	suite, host, name string
	duration          time.Duration
	element           string // failure, error, skipped, or empty for a pass
	description
}

func (r *run) junit() *value.Dict {
	const ours = "fleetpipe"
	var all []testCase
	for _, t := range r.tasks {
		for _, next := range t.results {
			all = append(all, testCase{cmp.Or(t.play, ours), next.host, t.title(), next.duration, r.elementOf(next.verdict), next.description})
		}
	}
	for _, host := range r.unfinished {
		all = append(all, testCase{ours, host, "finish the run", 0, "error", description{verdict: "unfinished", text: "the run ended before this host's tasks did"}})
	}
	if r.cause != "" {
		all = append(all, testCase{ours, ours, "finish the run", 0, "error", description{verdict: "broke off", text: r.cause}})
	}
	view := totals(all)
	view.Set("suites", list(each.Distinct(each.Map(all, func(c testCase) string { return c.suite })), func(suite string) *value.Dict {
		cases := each.Where(all, func(c testCase) bool { return c.suite == suite })
		view := totals(cases)
		view.Update(value.DictOf("name", suite, "cases", list(cases, testCase.view)))
		return view
	}))
	if !r.began.IsZero() {
		view.Set("timestamp", r.began.UTC().Format("2006-01-02T15:04:05"))
	}
	return view
}

func (r *run) elementOf(verdict string) string {
	switch status := record.Status(verdict); {
	case status == record.Failed, status == record.Changed && r.FailOnChange:
		return "failure"
	case status == record.Unreachable:
		return "error"
	case status == record.Skipped:
		return "skipped"
	}
	return ""
}

func totals(cases []testCase) *value.Dict {
	count := map[string]int{}
	var spent time.Duration
	for _, c := range cases {
		count[c.element]++
		spent += c.duration
	}
	return value.DictOf("tests", len(cases), "failures", count["failure"], "errors", count["error"], "skipped", count["skipped"], "time", seconds(spent))
}

func (c testCase) view() *value.Dict {
	const maxMessage = 200
	message, _, _ := strings.Cut(cmp.Or(c.text, c.verdict), "\n")
	if item, rest, _ := strings.Cut(c.text, "\n    "); strings.HasPrefix(item, "item=") && rest != "" {
		message, _, _ = strings.Cut(item+": "+rest, "\n")
	}
	var parts []string
	if c.element == "" && c.verdict != string(record.OK) {
		parts = append(parts, c.verdict)
	}
	for _, part := range [][2]string{{"", c.text}, {"at: ", c.place}, {"hint: ", c.hint}, {"", c.diff}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	return value.DictOf("host", c.host, "name", c.name, "time", seconds(c.duration), "element", c.element, "verdict", c.verdict,
		"message", fmt.Sprintf("%.*s", maxMessage, message), "text", strings.Join(parts, "\n"))
}

func seconds(d time.Duration) string {
	return fmt.Sprintf("%.3f", d.Seconds())
}
