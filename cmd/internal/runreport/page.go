package runreport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// worstFirst orders what can become of a host or of a task on it.
var worstFirst = []string{"failed", "unreachable", "unfinished", rescued, ignored, "changed", "ok", "skipped"}

func byVerdict(a, b string) int {
	return slices.Index(worstFirst, a) - slices.Index(worstFirst, b)
}

// hostRow is a host's line in the recap.
type hostRow struct {
	event.Recap
	verdict string
}

func (r *run) page() *value.Dict {
	hosts := r.hostRows()
	plays := each.Distinct(each.Map(r.tasks, func(t *task) string { return t.play }))
	plays = slices.DeleteFunc(plays, func(play string) bool { return play == "" })
	verdicts := each.Map(hosts, func(h hostRow) string { return h.verdict })
	view := value.DictOf(
		"summary", r.summary(), "plays", value.ListOf(plays), "total", counts(r.recaps...),
		"tiles", shares(verdicts), "host_count", cli.Counted(len(hosts), "host"),
		"failures", r.cards("failed", "unreachable"), "handled", r.cards(rescued, ignored), "changes", r.cards("changed"),
		"unfinished", display.Fold(r.unfinished), "cause", r.cause,
		"hosts", list(hosts, func(h hostRow) *value.Dict {
			return value.DictOf("name", h.Host, "verdict", h.verdict, "counts", counts(h.Recap), "time", brief(r.spent[h.Host]))
		}),
		"tasks", list(r.listed(), (*task).row),
	)
	if !r.began.IsZero() {
		view.Set("began", r.began.UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	return view
}

func (r *run) hostRows() (rows []hostRow) {
	waiting := each.Set(r.unfinished)
	for _, recap := range r.recaps {
		row := hostRow{recap, string(display.Overall(recap))}
		if waiting[recap.Host] && !recap.Status.IsFailure() {
			row.verdict = "unfinished"
		}
		rows = append(rows, row)
		delete(waiting, recap.Host)
	}
	for _, host := range r.unfinished {
		if waiting[host] {
			rows = append(rows, hostRow{event.Recap{Host: host}, "unfinished"})
		}
	}
	slices.SortStableFunc(rows, func(a, b hostRow) int { return byVerdict(a.verdict, b.verdict) })
	return rows
}

// counts returns the columns of Ansible's recap, summed over some hosts.
func counts(recaps ...event.Recap) *value.List {
	names := []string{"ok", "changed", "unreachable", "failed", "skipped", rescued, ignored}
	sums := map[string]int{}
	for _, r := range recaps {
		for i, n := range []int{r.OK, r.Changed, r.Unreachable, r.Failed, r.Skipped, r.Rescued, r.Ignored} {
			sums[names[i]] += n
		}
	}
	return list(names, func(name string) *value.Dict { return value.DictOf("name", name, "count", sums[name]) })
}

// shares counts each verdict that occurs, worst first.
func shares(verdicts []string) *value.List {
	count := map[string]int{}
	for _, verdict := range verdicts {
		count[verdict]++
	}
	occurring := each.Where(worstFirst, func(verdict string) bool { return count[verdict] > 0 })
	return list(occurring, func(verdict string) *value.Dict { return value.DictOf("verdict", verdict, "count", count[verdict]) })
}

// cards returns the outcomes that have one of the verdicts, in the order of the run.
func (r *run) cards(verdicts ...string) *value.List {
	cards := value.NewList()
	for _, t := range r.tasks {
		for _, o := range t.outcomes {
			if slices.Contains(verdicts, o.verdict) {
				cards.Items = append(cards.Items, t.card(o))
			}
		}
	}
	return cards
}

func (t *task) card(o *outcome) *value.Dict {
	return value.DictOf("task", t.title(), "play", t.play, "verdict", o.verdict, "hosts", display.Fold(o.hosts), "count", len(o.hosts),
		"text", o.text, "place", o.place, "hint", o.hint, "diff", list(slices.Collect(strings.Lines(o.diff)), diffLine))
}

func diffLine(line string) *value.Dict {
	mark := map[byte]string{'+': "add", '-': "del", '@': "hunk"}[line[0]]
	if strings.HasPrefix(line, "--- before") || strings.HasPrefix(line, "+++ after") {
		mark = "file"
	}
	return value.DictOf("mark", mark, "text", strings.TrimRight(line, "\r\n"))
}

// row leaves the cards of failures and changes to their own sections.
func (t *task) row() *value.Dict {
	verdicts := each.Map(t.results, func(next result) string { return next.verdict })
	quiet := each.Where(t.outcomes, func(o *outcome) bool { return o.status == record.OK || o.status == record.Skipped })
	slices.SortStableFunc(quiet, func(a, b *outcome) int { return cmp.Compare(a.verdict, b.verdict) })
	return value.DictOf("name", t.title(), "play", t.play, "shares", shares(verdicts), "time", brief(t.slowest().duration),
		"cards", list(quiet, t.card))
}
