package display

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxPreview bounds the characters of a result that is shown as JSON without -v.
const maxPreview = 200

// details returns the lines that say what a result holds. In a playbook, where results are many,
// only failures and the modules that exist to print something have any without -v.
func (f *textFormat) details(r *record.Record) []string {
	module := r.Module[strings.LastIndexByte(r.Module, '.')+1:]
	isMessage := r.Status != record.Skipped && (module == "debug" || module == "assert")
	rest := r.Result.Filter(func(name string, _ any) bool {
		return !slices.Contains([]string{"changed", "failed", "skipped", "unreachable", "exception", "diff",
			"warnings", "deprecations", "stdout_lines", "stderr_lines"}, name)
	})
	rest = withoutLoop(rest)
	msg := value.Field[string](rest, "msg")
	switch {
	case rest.Len() == 0:
		return nil
	case isMessage && msg != "" && rest.Len() == 1:
		return splitText(msg)
	case isMessage || f.verbosity > 0:
		return splitText(report.JSON(rest, value.JSONStyle{Multiline: true, Indent: "  ", KeySeparator: ": "}))
	case module == "include_tasks" && rest.Has("include"):
		return []string{value.Field[string](rest, "include")}
	case f.hasHeadings && !r.Status.IsFailure():
		return nil
	}
	if texts := messages(r); len(texts) > 0 || rest.Has("stdout") {
		return texts
	}
	preview := []rune(report.JSON(rest, value.JSONStyle{}))
	if len(preview) > maxPreview && !r.Status.IsFailure() {
		return []string{string(preview[:maxPreview]) + "... (-v shows all)"}
	}
	return []string{string(preview)}
}

// Messages returns what a result says to a person: as a playbook shows it, or else what its command printed.
func Messages(r *record.Record) []string {
	if lines := (&textFormat{hasHeadings: true}).details(r); lines != nil {
		return lines
	}
	return messages(r)
}

// withoutLoop leaves out a loop's own variables, since the heading names the item.
func withoutLoop(result *value.Dict) *value.Dict {
	own := []string{"ansible_loop", "ansible_loop_var", "ansible_index_var"}
	own = append(own, value.Field[string](result, own[1]), value.Field[string](result, own[2]))
	return result.Filter(func(name string, _ any) bool { return !slices.Contains(own, name) })
}

// messages returns what a result says in words.
func messages(r *record.Record) []string {
	var lines []string
	for _, name := range []string{"msg", "skip_reason", "stdout", "stderr", "module_stdout", "module_stderr"} {
		v, _ := r.Result.Get(name)
		if !value.Truthy(v) {
			continue
		}
		text := value.Str(v)
		if rc, _ := r.Result.Get("rc"); name == "msg" && value.Truthy(rc) {
			text += " (rc " + value.Str(rc) + ")"
		}
		lines = append(lines, splitText(text)...)
	}
	return lines
}

func (f *textFormat) notes(result *value.Dict) []line {
	lines := each.Map(asList(result, "warnings"), func(text any) line { return line{warning, "    warning: " + value.Str(text)} })
	if f.hidesDeprecations {
		return lines
	}
	for _, deprecation := range asList(result, "deprecations") {
		details, _ := deprecation.(*value.Dict)
		lines = append(lines, line{deprecated, "    deprecated: " + value.Field[string](details, "msg")})
	}
	return lines
}

// asList returns a field that may hold a list or a single thing.
func asList(result *value.Dict, name string) []any {
	v, _ := result.Get(name)
	if items, isList := value.Items(v); isList || v == nil {
		return items
	}
	return []any{v}
}

func splitText(text string) []string {
	return strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}
