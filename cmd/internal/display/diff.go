package display

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Diff returns the unified diff of a change, if its job asked for one. Modules give it in several forms.
func Diff(r *record.Record) string {
	if r.Status != record.Changed || r.HidesDiff {
		return ""
	}
	var text strings.Builder
	for _, item := range asList(r.Result, "diff") {
		change, _ := item.(*value.Dict)
		if part := diffText(change); part != "" {
			text.WriteString(strings.TrimSuffix(part, "\n") + "\n")
		}
	}
	return text.String()
}

func colouredDiff(diff string) (lines []line) {
	for text := range strings.Lines(diff) {
		lines = append(lines, line{diffColours[text[0]], strings.TrimSuffix(text, "\n")})
	}
	return lines
}

func diffText(change *value.Dict) string {
	switch {
	case change.Has("dst_binary") || change.Has("src_binary"):
		return "(no diff: the file is binary)"
	case change.Has("dst_larger") || change.Has("src_larger"):
		return "(no diff: the file is too large)"
	}
	var unified string
	if change.Has("before") && change.Has("after") {
		oldName, old := side(change, "before")
		newName, updated := side(change, "after")
		_, unified, _ = strings.Cut(string(diff.Diff(oldName, old, newName, updated)), "\n")
	}
	return unified + value.Field[string](change, "prepared")
}

func side(change *value.Dict, which string) (name string, content []byte) {
	name = which
	if header := value.Field[string](change, which+"_header"); header != "" {
		name += ": " + strings.ReplaceAll(header, "\n", " ")
	}
	v, _ := change.Get(which)
	switch v := v.(type) {
	case nil:
		return name, nil
	case string:
		return name, []byte(v)
	}
	return name, []byte(report.JSON(v, value.JSONStyle{Multiline: true, Indent: "    ", KeySeparator: ": ", SortKeys: true}) + "\n")
}
