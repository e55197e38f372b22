package display

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// diffLines shows a result's "diff", in each of the forms that modules give it.
func diffLines(result *value.Dict) []line {
	var lines []line
	for _, item := range asList(result, "diff") {
		change, _ := item.(*value.Dict)
		for text := range strings.Lines(diffText(change)) {
			lines = append(lines, line{diffColours[text[0]], strings.TrimSuffix(text, "\n")})
		}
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
