package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Each case is a small project, with what ansible-inventory 2.20 printed for it.
func TestInventoryConformance(t *testing.T) {
	t.Parallel()
	for _, set := range []string{"inventory", "inventory-corners"} {
		data, err := os.ReadFile(filepath.Join(testenv.Root(t), "testdata", "conformance", set+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			c := &value.Dict{}
			if err := c.UnmarshalJSON([]byte(line)); err != nil {
				t.Fatal(err)
			}
			t.Run(set+"/"+value.Field[string](c, "id"), func(t *testing.T) {
				t.Parallel()
				checkInventory(t, c)
			})
		}
	}
}

func checkInventory(t *testing.T, c *value.Dict) {
	t.Helper()
	sh, line := caseShell(t, c), "inv-parse"+caseArguments(c, "args")
	switch {
	case c.Has("error"):
		if done := sh.run(line); done.status != 1 || done.stdout != "" || done.stderr == "" {
			t.Errorf("want exit 1 and only a message, got %+v", done)
		}
	case c.Has("text"):
		if got, want := sh.output(line), value.Field[string](c, "text"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	case c.Has("hosts"):
		var got []any
		for _, record := range sh.records(line) {
			got = append(got, value.Field[string](record, "host"))
		}
		if want := value.Field[*value.List](c, "hosts").Items; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	default:
		listing := &value.Dict{}
		if err := listing.UnmarshalJSON([]byte(sh.output(line))); err != nil {
			t.Fatal(err)
		}
		value.Field[*value.Dict](listing, "_meta").Delete("profile")
		if got, want := sortedJSON(t, listing), sortedJSON(t, value.Field[*value.Dict](c, "expect")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// caseShell returns a shell with the files and the environment of a conformance case.
func caseShell(t *testing.T, c *value.Dict) *shell {
	t.Helper()
	sh := newShell(t)
	for name, text := range value.Field[*value.Dict](c, "files").All() {
		sh.write(name, value.Str(text))
	}
	for name, text := range value.Field[*value.Dict](c, "env").All() {
		sh.env = append(sh.env, name+"="+value.Str(text))
	}
	return sh
}

func caseArguments(c *value.Dict, field string) (words string) {
	for _, word := range value.Field[*value.List](c, field).Items {
		words += " '" + strings.ReplaceAll(value.Str(word), "'", `'\''`) + "'"
	}
	return words
}
