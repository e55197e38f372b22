package display

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// line is one line of the display. Its text is escaped when it is printed.
type line struct {
	colour colour
	text   string
}

// textFormat prints for people.
type textFormat struct {
	out       io.Writer
	palette   palette
	verbosity int
	hidden    []record.Status // results that are left out, and with them the headings of tasks that have no others
	isQuiet   bool            // nothing is printed unless a result is

	hidesDeprecations bool
	nameHosts         func([]string) string // in the summary

	hasHeadings bool
	hasResults  bool
	streamed    map[string]bool // the hosts whose running job has shown its output
	play, part  []line          // headings that wait for a result
}

// print writes the waiting headings, then lines.
func (f *textFormat) print(lines ...line) error {
	var text strings.Builder
	for _, l := range slices.Concat(f.play, f.part, lines) {
		safe := oneLine(l.text)
		if code := f.palette[l.colour]; code != "" {
			safe = "\x1b[" + code + "m" + safe + "\x1b[0m"
		}
		text.WriteString(safe + "\n")
	}
	f.play, f.part = nil, nil
	_, err := io.WriteString(f.out, text.String())
	return err
}

func (f *textFormat) heading(h heading) error {
	f.hasHeadings = true
	lines := []line{{}, {bold, h.kind + " [" + h.name + "]"}}
	if h.place != "" && f.verbosity >= placesFrom {
		lines = append(lines, line{plain, "task path: " + h.place})
	}
	if h.kind == "PLAY" {
		f.play, f.part = lines, nil
	} else {
		f.part = lines
	}
	if f.isQuiet || len(f.hidden) > 0 && h.kind != "PLAY" {
		return nil
	}
	return f.print()
}

func (f *textFormat) output(e event.Event) error {
	f.streamed[e.Hosts[0]] = true
	return f.print(each.Map(e.Lines, func(text string) line { return line{streamColours[e.Stream], e.Hosts[0] + ": " + text} })...)
}

// unseen returns a result without the output that was shown as it came.
func (f *textFormat) unseen(r *record.Record) *record.Record {
	if !f.streamed[r.Host] {
		return r
	}
	delete(f.streamed, r.Host)
	rest := *r
	rest.Result = r.Result.Clone()
	rest.Result.Update(value.DictOf("stdout", "", "stderr", ""))
	return &rest
}

func (f *textFormat) result(r *record.Record, hosts []string) error {
	if f.hasHeadings && slices.Contains(f.hidden, r.Status) {
		return nil
	}
	f.hasResults = true
	if hosts == nil {
		return f.print(f.lines(r, r.Host)...)
	}
	return f.print(f.lines(r, Fold(hosts))...)
}

func (f *textFormat) key(r *record.Record) string {
	return fmt.Sprintf("%q", f.lines(r, ""))
}

// lines puts short details on the result's own line, and longer ones below it.
func (f *textFormat) lines(r *record.Record, hosts string) []line {
	if f.hasHeadings && isLoopSummary(r) && r.Status != record.Skipped {
		return handling(r)
	}
	head := line{statusColours[r.Status], fmt.Sprintf("%-11s %s", r.Status, hosts)}
	if r.Delegate != "" {
		head.text += " -> " + r.Delegate
	}
	if !f.hasHeadings && r.Task != "" {
		head.text += " [" + r.Task + "]"
	}
	if r.Item != nil {
		head.text += " (item=" + ItemLabel(r) + ")"
	}
	details := f.details(r)
	if len(details) == 1 {
		head.text += ": " + details[0]
		details = nil
	}
	lines := []line{head}
	for _, text := range details {
		lines = append(lines, line{plain, "    " + text})
	}
	if r.Status == record.Failed && r.At != "" {
		lines = append(lines, line{plain, "    at: " + r.At})
	}
	if r.Status == record.Failed && r.Hint != "" {
		lines = append(lines, line{plain, "    hint: " + r.Hint})
	}
	lines = append(lines, f.notes(r.Result)...)
	return slices.Concat(lines, colouredDiff(Diff(r)), handling(r))
}

// ItemLabel returns what stands for the item of a loop's record.
func ItemLabel(r *record.Record) string {
	if r.Item.Label != nil {
		return value.Str(r.Item.Label)
	}
	return value.Str(r.Item.Value)
}

// isLoopSummary tells a result that only repeats its items from a module's own "results", such as dnf's.
func isLoopSummary(r *record.Record) bool {
	items := asList(r.Result, "results")
	if len(items) == 0 || r.Item != nil {
		return false
	}
	first, _ := items[0].(*value.Dict)
	return first.Has("ansible_loop_var")
}

// handling says what a playbook makes of a failure.
func handling(r *record.Record) []line {
	switch {
	case r.Item != nil: // it is said once for the whole loop
	case r.Ignored:
		return []line{{statusColours[record.Skipped], "    ...ignoring"}}
	case r.Rescued:
		return []line{{statusColours[record.Skipped], "    ...rescuing"}}
	}
	return nil
}

func (f *textFormat) recap(recaps []event.Recap) error {
	f.play, f.part = nil, nil
	switch {
	case f.isQuiet && !f.hasResults || len(recaps) == 0:
		return nil
	case f.hasHeadings:
		return f.print(table(recaps)...)
	}
	return f.print(summary(recaps, f.nameHosts)...)
}
