package kv

import (
	"os"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Each line of the file is [text, pairs, command], as ansible-core 2.20 read it; null is a refusal.
func TestAgreesWithAnsible(t *testing.T) {
	data, err := os.ReadFile("testdata/cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		parsed, err := value.ParseJSON(line)
		if err != nil {
			t.Fatal(err)
		}
		fields, _ := value.Items(parsed)
		text := value.Str(fields[0])
		for i, parse := range []func(string) (*value.Dict, error){Parse, ParseCommand} {
			got, err := parse(text)
			if want := fields[i+1]; (err != nil) != (want == nil) || err == nil && !value.Equal(got, want) {
				t.Errorf("%q: got %s, %v; want %s", text, value.Repr(got), err, value.Repr(want))
			}
		}
	}
}

func FuzzSplitLosesNoText(f *testing.F) {
	f.Add("a=\"x\n y\"  b={{ c }} \\\n d")
	visible := strings.NewReplacer(" ", "", "\n", "", `\`, "")
	f.Fuzz(func(t *testing.T, text string) {
		words, _ := Split(text)
		if got := join(words); visible.Replace(got) != visible.Replace(text) {
			t.Errorf("%q became %q", text, got)
		}
		_, _ = Parse(text)
	})
}
