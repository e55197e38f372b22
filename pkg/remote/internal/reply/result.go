package reply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// OfCommand returns the result of a command whose status and output are its answer.
func OfCommand(out Output) *value.Dict {
	stdout, stderr := string(out.Stdout), string(out.Stderr)
	result := value.DictOf("rc", out.Status, "stdout", stdout, "stdout_lines", splitLines(stdout),
		"stderr", stderr, "stderr_lines", splitLines(stderr), "changed", true, "failed", out.Status != 0)
	if out.Status != 0 {
		result.Set("msg", "non-zero return code")
		result.Set("exception", phrase.NoTraceback)
	}
	if out.MayBeCut {
		result.Set("warnings", value.NewList("the output may be cut short: the connection was lost, or the output went on long after the command had ended"))
	}
	return result
}

// OfModule returns the result that a module printed, completed as Ansible's controller would.
func OfModule(out Output) *value.Dict {
	result, junk, err := findJSON(string(out.Stdout))
	if err != nil {
		return value.DictOf("failed", true, "msg", phrase.BadResult+err.Error(),
			"module_stdout", string(out.Stdout), "module_stderr", string(out.Stderr), "rc", out.Status,
			"changed", false, "exception", phrase.NoTraceback)
	}
	notes := takeNotes(result)
	if junk != "" {
		notes.warn(phrase.JunkAfterJSON + junk)
	}
	removeReserved(result, notes)
	addLines(result, "stdout")
	addLines(result, "stderr")
	addFlags(result, notes.cause)
	notes.addTo(result)
	return result
}

// findJSON reads from the first line that starts with a brace to the last that ends with one.
func findJSON(text string) (result *value.Dict, junk string, err error) {
	start, end, at := -1, -1, 0
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if start < 0 && strings.HasPrefix(trimmed, "{") {
			start = at
		}
		at += len(line)
		if start >= 0 && strings.HasSuffix(trimmed, "}") {
			end = at
		}
	}
	if start < 0 {
		return nil, "", phrase.Errorf(phrase.NoJSONStart)
	}
	if end < 0 {
		return nil, "", phrase.Errorf(phrase.NoJSONEnd)
	}
	parsed, err := value.ParseJSON(strings.TrimSpace(text[start:end]))
	if nestsDeeper(parsed, maxNesting) {
		return nil, "", fmt.Errorf("the result is nested deeper than the limit of %d", maxNesting)
	}
	result, _ = parsed.(*value.Dict)
	return result, strings.TrimSpace(text[end:]), err
}

// maxNesting leaves room for the record around a result. One that we could not write, or that jq
// could not read, would end the stream for every host.
const maxNesting = 100

func nestsDeeper(v any, limit int) bool {
	switch v := v.(type) {
	case *value.List:
		return limit == 0 || slices.ContainsFunc(v.Items, func(item any) bool { return nestsDeeper(item, limit-1) })
	case *value.Dict:
		return slices.ContainsFunc(pyvalue.Values(v), func(item any) bool { return limit == 0 || nestsDeeper(item, limit-1) })
	}
	return false
}

// removeReserved drops what would let a host steer the controller.
func removeReserved(result *value.Dict, notes *notes) {
	result.Delete("_ansible_suppress_tmpdir_delete")
	for _, name := range result.Names() {
		if strings.HasPrefix(name, "_ansible_") || name == "add_host" || name == "add_group" {
			notes.warn("ignored the reserved key " + name + " in the module's result")
		}
	}
	result.Delete("add_host")
	result.Delete("add_group")
	if facts := value.Field[*value.Dict](result, "ansible_facts"); facts != nil {
		result.Set("ansible_facts", facts.Filter(func(name string, _ any) bool { return !access.IsVariable(name) }))
		for _, warning := range access.IgnoredFacts(facts) {
			notes.warn(warning)
		}
	}
	removeInternalKeys(result)
}

func removeInternalKeys(v any) {
	switch v := v.(type) {
	case *value.List:
		for _, item := range v.Items {
			removeInternalKeys(item)
		}
	case *value.Dict:
		internal := false
		for name, item := range v.All() {
			internal = internal || strings.HasPrefix(name, "_ansible_")
			removeInternalKeys(item)
		}
		if internal {
			*v = *v.Filter(func(name string, _ any) bool { return !strings.HasPrefix(name, "_ansible_") })
		}
	}
}

func addLines(result *value.Dict, name string) {
	v, present := result.Get(name)
	text, isText := v.(string)
	if present && !result.Has(name+"_lines") && (isText || !value.Truthy(v)) {
		result.Set(name+"_lines", splitLines(text))
	}
}

func splitLines(text string) *value.List { return value.ListOf(pytext.SplitLines(text, false)) }

// addFlags settles failed and changed, and gives every failure a message.
func addFlags(result *value.Dict, cause string) {
	culprit := "Module"
	failed, stated := result.Get("failed")
	if !stated {
		rc, present := result.Get("rc")
		failed = present && !slices.ContainsFunc([]any{0, "0"}, func(zero any) bool { return value.Equal(rc, zero) })
		result.Set("failed", failed)
		culprit = "Action"
	}
	if !result.Has("changed") {
		result.Set("changed", false)
	}
	if !value.Truthy(failed) {
		return
	}
	result.Set("failed", true)
	result.Set("exception", phrase.NoTraceback)
	if !result.Has("msg") {
		result.Set("msg", phrase.TaskFailed+": "+culprit+" failed: "+cmp.Or(cause, "Unknown error."))
	}
}
