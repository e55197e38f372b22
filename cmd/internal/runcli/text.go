package runcli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// colour is a terminal's code for one.
type colour string

const (
	plain   colour = ""
	bold    colour = "1"
	red     colour = "31"
	green   colour = "32"
	yellow  colour = "33"
	magenta colour = "35"
	cyan    colour = "36"
	alarm   colour = "1;31"
)

var statusColours = map[record.Status]colour{
	record.OK: green, record.Changed: yellow, record.Skipped: cyan, record.Failed: red, record.Unreachable: alarm,
}

// maxNamedHosts bounds a list of hosts in the recap.
const maxNamedHosts = 10

// line is one line of the display. Its text is escaped when it is printed.
type line struct {
	colour colour
	text   string
}

// textDisplay prints for people.
type textDisplay struct {
	out       io.Writer
	isColour  bool
	isVerbose bool
	wantsDiff *atomic.Bool

	hasHeaders bool
	hasResults bool
	play, part []line // headers that wait for a result
}

func newTextDisplay(s *cli.Session, wantsDiff *atomic.Bool) *textDisplay {
	isColour := cli.IsTerminal(s.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &textDisplay{out: s.Out(), isColour: isColour, isVerbose: s.Verbosity > 0, wantsDiff: wantsDiff}
}

// print writes the waiting headers, then lines.
func (d *textDisplay) print(lines ...line) error {
	var text strings.Builder
	for _, l := range slices.Concat(d.play, d.part, lines) {
		safe := strings.ReplaceAll(cli.Printable(l.text), "\n", `\n`)
		if d.isColour && l.colour != plain {
			safe = "\x1b[" + string(l.colour) + "m" + safe + "\x1b[0m"
		}
		text.WriteString(safe + "\n")
	}
	d.play, d.part = nil, nil
	_, err := io.WriteString(d.out, text.String())
	return err
}

func (d *textDisplay) header(kind, name string, quiet bool) error {
	lines := []line{{}, {bold, kind + " [" + name + "]"}}
	if d.hasHeaders = true; kind == "PLAY" {
		d.play, d.part = lines, nil
	} else {
		d.part = lines
	}
	if quiet {
		return nil
	}
	return d.print()
}

func (d *textDisplay) result(r *record.Record, hosts []string) error {
	d.hasResults = true
	if hosts == nil {
		return d.print(d.lines(r, r.Host)...)
	}
	return d.print(d.lines(r, strings.Join(hosts, ", "))...)
}

func (d *textDisplay) likeness(r *record.Record) string {
	return fmt.Sprintf("%q", d.lines(r, ""))
}

// lines puts a short account on the result's own line, and a longer one below it.
func (d *textDisplay) lines(r *record.Record, hosts string) []line {
	if d.hasHeaders && isLoopSummary(r) && r.Status != record.Skipped {
		return sequel(r)
	}
	head := line{statusColours[r.Status], fmt.Sprintf("%-11s %s", r.Status, hosts)}
	if delegate := value.Field[string](r.Extra, "delegate"); delegate != "" {
		head.text += " -> " + delegate
	}
	if !d.hasHeaders && r.Task != "" {
		head.text += " [" + r.Task + "]"
	}
	if item, isLoop := r.Extra.Get("item"); isLoop {
		if label, isLabelled := r.Extra.Get("label"); isLabelled {
			item = label
		}
		head.text += " (item=" + value.Str(item) + ")"
	}
	account := d.account(r)
	if len(account) == 1 {
		head.text += ": " + account[0]
		account = nil
	}
	lines := []line{head}
	for _, text := range account {
		lines = append(lines, line{plain, "    " + text})
	}
	for _, field := range []string{"at", "hint"} {
		if text := value.Field[string](r.Extra, field); text != "" && r.Status == record.Failed {
			lines = append(lines, line{plain, "    " + field + ": " + text})
		}
	}
	for _, note := range notes(r.Result) {
		lines = append(lines, line{magenta, "    " + note})
	}
	if r.Status == record.Changed && d.wantsDiff.Load() {
		lines = append(lines, diffLines(r.Result)...)
	}
	return append(lines, sequel(r)...)
}

// isLoopSummary tells a result that only repeats its items from a module's own "results", such as dnf's.
func isLoopSummary(r *record.Record) bool {
	items := listed(r.Result, "results")
	if len(items) == 0 || r.Extra.Has("item") {
		return false
	}
	first, _ := items[0].(*value.Dict)
	return first.Has("ansible_loop_var")
}

// sequel says what a playbook makes of a failure.
func sequel(r *record.Record) []line {
	switch {
	case value.Field[bool](r.Extra, "ignored"):
		return []line{{cyan, "    ...ignoring"}}
	case value.Field[bool](r.Extra, "rescued"):
		return []line{{cyan, "    ...rescuing"}}
	}
	return nil
}

func (d *textDisplay) recap(counts *recap, quiet bool) error {
	d.play, d.part = nil, nil
	if quiet && !d.hasResults || len(counts.tallies) == 0 {
		return nil
	}
	if counts.isGiven {
		return d.print(table(counts.tallies)...)
	}
	lines := []line{{}}
	for _, status := range statuses {
		if hosts := counts.hosts(status); len(hosts) > 0 {
			lines = append(lines, line{statusColours[status], summary(status, hosts, len(counts.tallies))})
		}
	}
	return d.print(lines...)
}

func summary(status record.Status, hosts []string, total int) string {
	text := fmt.Sprintf("%-11s %d of %d hosts", status, len(hosts), total)
	if !status.IsFailure() {
		return text
	}
	if slices.Sort(hosts); len(hosts) > maxNamedHosts {
		hosts = append(hosts[:maxNamedHosts], "...")
	}
	return text + ": " + strings.Join(hosts, ", ")
}

func table(tallies []Tally) []line {
	width := 0
	for _, t := range tallies {
		width = max(width, len(t.Host))
	}
	lines := []line{{}, {bold, "PLAY RECAP"}}
	for _, t := range tallies {
		lines = append(lines, line{statusColours[t.status()], fmt.Sprintf(
			"%-*s : ok=%-4d changed=%-4d unreachable=%-4d failed=%-4d skipped=%-4d rescued=%-4d ignored=%d",
			width, t.Host, t.OK, t.Changed, t.Unreachable, t.Failed, t.Skipped, t.Rescued, t.Ignored)})
	}
	return lines
}
