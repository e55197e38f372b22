package main

import (
	"os"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// compare prints how the variables differ from saved ones: as records, or on a terminal as a diff.
func (c *command) compare(s *cli.Session, stream *vars.Stream) error {
	changes, err := c.changes(s, stream)
	if err != nil {
		return err
	}
	if c.Format == "text" || !s.Given("output") && !s.Filtered() && cli.IsTerminal(s.Stdout) {
		return display.Differences(s, each.Map(changes, differenceOf))
	}
	for _, change := range changes {
		if err := s.WriteValue(changeObject(change), value.JSONStyle{}); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) changes(s *cli.Session, stream *vars.Stream) (changes []vars.Change, err error) {
	file, err := os.Open(c.Compare)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	comparison, err := stream.Compare(record.NewReader(file, c.Compare).All(), c.listing())
	if err != nil {
		return nil, err
	}
	for r, err := range c.chosen(s, stream, comparison.Skip) {
		if err != nil {
			return nil, err
		}
		more, failures, err := comparison.Changes(r)
		if err != nil {
			return nil, err
		}
		if len(failures) > 0 && c.listing().Strict || slices.ContainsFunc(failures, needsPassword) {
			reportUnresolved(s, r.Host, failures...)
			s.Raise(cli.ExitFailed)
		}
		changes = append(changes, more...)
	}
	return append(changes, comparison.Gone()...), nil
}

func changeObject(change vars.Change) *value.Dict {
	object := value.DictOf("host", change.Host)
	if change.Play != "" {
		object.Set("play", change.Play)
	}
	object.Update(value.DictOf("name", change.Name, "old", nil, "new", nil))
	describe := func(side, absence string, version *vars.Version) {
		if version == nil {
			object.Set(absence, true)
			return
		}
		object.Set(side, version.Value)
		if version.Error != "" {
			object.Set(side+"_error", version.Error)
		}
	}
	describe("old", "added", change.Old)
	describe("new", "removed", change.New)
	return object
}

func differenceOf(change vars.Change) display.Difference {
	d := display.Difference{Host: change.Host, Name: change.Name, Before: versionText(change.Old), After: versionText(change.New)}
	if change.Play != "" {
		d.Name += " [" + change.Play + "]"
	}
	return d
}

// versionText spells a value so that each part has a line of its own, and "1" differs from 1.
func versionText(version *vars.Version) string {
	if version == nil {
		return ""
	}
	text := report.JSON(version.Value, value.JSONStyle{Multiline: true, Indent: "  ", KeySeparator: ": ", SortKeys: true}) + "\n"
	if lines, isText := version.Value.(string); isText && strings.Contains(lines, "\n") {
		text = `"""` + "\n" + lines + `"""` + "\n"
	}
	if version.Error != "" {
		text += "(unresolved: " + version.Error + ")\n"
	}
	return text
}
