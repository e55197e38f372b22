package runreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxText bounds what a result says, and its diff. XML parsers and browsers give up on far less than a host may print.
const maxText = 64 << 10

// The verdicts beside the statuses, for a failure that ends nothing.
const (
	ignored = "ignored"
	rescued = "rescued"
)

// run is what reports need of a run. It goes by records alone, so a saved run gives the same report.
type run struct {
	Options
	tasks      []*task
	began, end time.Time
	recaps     []event.Recap
	unfinished []string
	cause      string // of the run's breaking off

	index map[taskKey]*task
	turns map[hostAt]int              // how often each host has run a task of each name
	items map[string][]*record.Record // by host: of the loop that is under way
	spent map[string]time.Duration    // by host
}

type taskKey struct {
	play, name string
	turn       int
}

type hostAt struct {
	host string
	task taskKey
}

// task has the results that the recap counts. Hosts that gave the same share its text.
type task struct {
	taskKey
	results  []result
	outcomes []*outcome
	index    map[description]*outcome
}

type result struct {
	host     string
	duration time.Duration
	*outcome
}

type outcome struct {
	description
	hosts []string
}

// description is what a result says, with its loop's items.
type description struct {
	status                  record.Status
	verdict                 string // the status, or ignored or rescued
	text, diff, place, hint string
}

func newRun(o Options) *run {
	return &run{
		Options: o, index: map[taskKey]*task{}, turns: map[hostAt]int{},
		items: map[string][]*record.Record{}, spent: map[string]time.Duration{},
	}
}

func (r *run) add(next *record.Record) {
	if next.Item != nil {
		r.items[next.Host] = append(r.items[next.Host], next)
		return
	}
	began, took := next.Started.Truncate(time.Millisecond), next.Duration.Truncate(time.Millisecond) // as records have them
	r.spent[next.Host] += took
	if !began.IsZero() {
		if r.began.IsZero() || began.Before(r.began) {
			r.began = began
		}
		if end := began.Add(took); end.After(r.end) {
			r.end = end
		}
	}
	t, said := r.taskOf(next), describe(next, r.items[next.Host])
	delete(r.items, next.Host)
	if len(r.Only) > 0 && !slices.Contains(r.Only, next.Status) {
		return
	}
	if t.index[said] == nil {
		t.index[said] = &outcome{description: said}
		t.outcomes = append(t.outcomes, t.index[said])
	}
	same := t.index[said]
	same.hosts = append(same.hosts, next.Host)
	t.results = append(t.results, result{next.Host, took, same})
}

func (r *run) taskOf(next *record.Record) *task {
	at := hostAt{next.Host, taskKey{play: next.Play, name: cmp.Or(next.Task, next.Module, "(no task)")}}
	r.turns[at]++
	key := taskKey{at.task.play, at.task.name, r.turns[at]}
	if r.index[key] == nil {
		r.index[key] = &task{taskKey: key, index: map[description]*outcome{}}
		r.tasks = append(r.tasks, r.index[key])
	}
	return r.index[key]
}

// listed returns the tasks that have results to list.
func (r *run) listed() []*task {
	return each.Where(r.tasks, func(t *task) bool { return t.results != nil })
}

// title tells tasks of one name apart.
func (t *task) title() string {
	if t.turn > 1 {
		return fmt.Sprintf("%s (%d)", t.name, t.turn)
	}
	return t.name
}

func (t *task) slowest() result {
	return slices.MaxFunc(t.results, func(a, b result) int { return cmp.Compare(a.duration, b.duration) })
}

// describe describes a loop by the items that ended as the whole did.
func describe(whole *record.Record, items []*record.Record) description {
	a := description{status: whole.Status, verdict: string(whole.Status), place: whole.At, hint: whole.Hint}
	if whole.Ignored {
		a.verdict = ignored
	} else if whole.Rescued {
		a.verdict = rescued
	}
	var lines []string
	var diff strings.Builder
	for _, item := range items {
		diff.WriteString(display.Diff(item))
		said := display.Messages(item)
		if item.Status == whole.Status && item.Status != record.Skipped && (item.Status != record.OK || said != nil) {
			lines = append(lines, "item="+display.ItemLabel(item))
			for _, line := range said {
				lines = append(lines, "    "+line)
			}
		}
	}
	if lines == nil {
		lines = display.Messages(whole)
	}
	a.text, a.diff = clip(strings.Join(lines, "\n")), clip(diff.String()+display.Diff(whole))
	return a
}

// clip keeps the start and the end of a long text.
func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return fmt.Sprintf("%s\n... %d bytes are left out ...\n%s", text[:maxText/2], len(text)-maxText, text[len(text)-maxText/2:])
}

// list is a template's view of items.
func list[T any](items []T, view func(T) *value.Dict) *value.List {
	return value.ListOf(each.Map(items, view))
}
