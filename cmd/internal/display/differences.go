package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Difference is how something on a host has changed. Before and After are whole lines, or empty.
type Difference struct {
	Host, Name    string
	Before, After string
}

// Differences prints diffs by name, each once with all the hosts that have it.
func Differences(s *cli.Session, differences []Difference) error {
	colours, err := readPalette(s.Ansible, isCapable(s.Stdout))
	if err != nil {
		return err
	}
	type change struct{ name, diff string }
	var changes []change
	hosts, changed := map[change][]string{}, map[string]bool{}
	for _, d := range differences {
		next := change{d.Name, d.text()}
		if hosts[next] == nil {
			changes = append(changes, next)
		}
		hosts[next], changed[d.Host] = append(hosts[next], d.Host), true
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.name, b.name) })
	var lines []line
	for _, c := range changes {
		lines = append(lines, line{bold, c.name + " on " + Fold(hosts[c])})
		lines = append(append(lines, colouredDiff(c.diff)...), line{})
	}
	if len(differences) == 0 {
		s.Notice("nothing differs")
		return nil
	}
	lines = append(lines, line{plain, fmt.Sprintf("%s on %s", cli.Counted(len(differences), "difference"), cli.Counted(len(changed), "host"))})
	return (&textFormat{out: s.Out(), palette: colours}).print(lines...)
}

// text has no headers, and no line numbers, which would keep hosts apart that have the same change.
func (d Difference) text() string {
	if d.Before == d.After { // both are masked
		return "-" + d.Before + "+" + d.After
	}
	var text strings.Builder
	for _, l := range slices.Collect(strings.Lines(diffText(value.DictOf("before", d.Before, "after", d.After))))[3:] {
		if strings.HasPrefix(l, "@@") {
			l = "@@\n"
		}
		text.WriteString(l)
	}
	return text.String()
}
