package runreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// suite is a play. It has a test case for each host and task.
type suite struct {
	name  string
	cases []testCase
}

type testCase struct {
	host, name string
	duration   time.Duration
	element    string // failure, error, skipped, or empty for a pass
	account
}

func (r *run) junit() *value.Dict {
	var suites []*suite
	var all []testCase
	add := func(play string, c testCase) {
		i := slices.IndexFunc(suites, func(s *suite) bool { return s.name == play })
		if i < 0 {
			suites, i = append(suites, &suite{name: play}), len(suites)
		}
		suites[i].cases, all = append(suites[i].cases, c), append(all, c)
	}
	for _, t := range r.tasks {
		for _, next := range t.results {
			add(cmp.Or(t.play, "fleetpipe"), testCase{next.host, t.title(), next.duration, r.elementOf(next.verdict), next.account})
		}
	}
	for _, host := range r.unfinished {
		add("fleetpipe", testCase{host, "finish the run", 0, "error", account{verdict: "unfinished", text: "the run ended before this host's tasks did"}})
	}
	if r.cause != "" {
		add("fleetpipe", testCase{"fleetpipe", "finish the run", 0, "error", account{verdict: "broke off", text: r.cause}})
	}
	view := totals(all)
	view.Set("suites", list(suites, func(s *suite) *value.Dict {
		view := totals(s.cases)
		view.Update(value.DictOf("name", s.name, "cases", list(s.cases, testCase.view)))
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
