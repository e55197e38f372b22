package main

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// table returns the CSV for sheets: a row for each object, alone or in a list.
func (c *command) table(sheets []sheet) ([]byte, error) {
	var rows []*value.Dict
	columns := c.firstColumns()
	for _, sh := range sheets {
		objects, err := c.objectsOf(sh)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			rows = append(rows, c.row(sh.subject, object))
			columns.Update(rows[len(rows)-1])
		}
	}
	header := columns.Names()
	slices.SortStableFunc(header, func(a, b string) int { return c.rank(a) - c.rank(b) })
	lines := [][]any{value.ListOf(header).Items}
	for _, row := range rows {
		lines = append(lines, each.Map(header, func(name string) any { return value.Field[any](row, name) }))
	}
	return encodeCSV(lines)
}

// firstColumns returns those that are there even if no row has a value for them.
func (c *command) firstColumns() *value.Dict {
	asked := &value.Dict{}
	if c.isQueried() {
		return asked
	}
	for _, name := range c.listing().Exact() {
		asked.Set(name, nil)
	}
	if len(c.Files) > 0 {
		return asked
	}
	return c.row(subject{host: "host"}, asked)
}

// row puts an object's host and play before it. A variable of either name becomes vars.host or vars.play.
func (c *command) row(about subject, object *value.Dict) *value.Dict {
	row := &value.Dict{}
	if about.host != "" {
		row.Set("host", about.host)
		if c.AllPlays {
			row.Set("play", about.play)
		}
	}
	for name, v := range object.All() {
		if own, isTaken := row.Get(name); isTaken && (!c.isQueried() || !value.Equal(own, v)) {
			name = "vars." + name
		}
		row.Set(name, v)
	}
	return row
}

// rank orders columns: the host, the play, and the rest as --var or --jq has them.
func (c *command) rank(column string) int {
	switch {
	case column == "host" && len(c.Files) == 0:
		return -3
	case column == "play" && c.AllPlays:
		return -2
	case c.isQueried():
		return 0
	case column == "vars.host", column == "vars.play":
		return max(c.listing().Position(column), c.listing().Position(strings.TrimPrefix(column, "vars.")))
	}
	return c.listing().Position(column)
}

func encodeCSV(lines [][]any) ([]byte, error) {
	var text bytes.Buffer
	out := csv.NewWriter(&text)
	for _, line := range lines {
		cells, err := each.Try(line, plainText)
		if err != nil {
			return nil, err
		}
		if len(cells) > 0 {
			_ = out.Write(each.Map(cells, defused)) // Error repeats it
		}
	}
	out.Flush()
	return text.Bytes(), out.Error()
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?(e[-+]?\d+)?$`)

// defused puts an apostrophe before a cell that a spreadsheet might run, and keeps the file valid UTF-8.
func defused(cell string) string {
	const unreadable = string(unicode.ReplacementChar)
	cell = strings.ReplaceAll(strings.ToValidUTF8(cell, unreadable), "\x00", unreadable)
	visible := strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	mayRun := strings.IndexAny(visible, "=+-@＝＋－＠") == 0 || strings.IndexAny(cell, "\t\r") == 0
	if mayRun && !negativeNumber.MatchString(cell) {
		return "'" + cell
	}
	return cell
}
