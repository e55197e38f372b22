package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Each case is a small project, with the variables that ansible-core 2.20 gave a task in it.
func TestVariablesConformance(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), "testdata", "conformance", "variables.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		c := &value.Dict{}
		if err := c.UnmarshalJSON([]byte(line)); err != nil {
			t.Fatal(err)
		}
		t.Run(value.Field[string](c, "id"), func(t *testing.T) {
			t.Parallel()
			checkVariables(t, c)
		})
	}
}

func checkVariables(t *testing.T, c *value.Dict) {
	t.Helper()
	hosts := resolveVariables(t, c)
	for host := range value.Field[*value.Dict](c, "expect").All() {
		record := hosts[host]
		for name, want := range value.Field[*value.Dict](value.Field[*value.Dict](c, "expect"), host).All() {
			got, found := value.Field[*value.Dict](record, "vars").Get(name)
			if !found || sortedJSON(t, got) != sortedJSON(t, want) {
				cause, _ := value.Field[*value.Dict](record, "errors").Get(name)
				t.Errorf("%s.%s = %s (%v), want %s", host, name, sortedJSON(t, got), cause, sortedJSON(t, want))
			}
		}
	}
	for host, names := range value.Field[*value.Dict](c, "unresolved").All() {
		items, _ := value.Items(names)
		for _, name := range items {
			if value.Field[*value.Dict](hosts[host], "vars").Has(value.Str(name)) ||
				!value.Field[*value.Dict](hosts[host], "errors").Has(value.Str(name)) {
				t.Errorf("%s.%s should be in errors and not in vars", host, name)
			}
		}
	}
}

func resolveVariables(t *testing.T, c *value.Dict) map[string]*value.Dict {
	t.Helper()
	sh := caseShell(t, c)
	hosts := map[string]*value.Dict{}
	for _, record := range sh.records("inv-parse" + caseArguments(c, "args") + " | vars-resolve" + caseArguments(c, "vars_args")) {
		hosts[value.Field[string](record, "host")] = record
	}
	return hosts
}

func sortedJSON(t *testing.T, v any) string {
	t.Helper()
	text, err := value.JSONStyle{SortKeys: true}.Append(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
