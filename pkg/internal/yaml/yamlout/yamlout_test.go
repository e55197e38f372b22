package yamlout_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yamlout"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type recordedCase struct {
	value   any
	options yamlout.Options
	want    string
}

// recordedCases reads generated values and options, each with what PyYAML 6.0.3 wrote through libyaml.
func recordedCases(t *testing.T) (cases []recordedCase) {
	t.Helper()
	recorded, err := os.ReadFile("testdata/libyaml.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(recorded)) {
		var c recordedCase
		if err := json.Unmarshal([]byte(line), &[]any{new(any), &c.options, &c.want}); err != nil {
			t.Fatal(err)
		}
		if c.value, _, err = value.ParseJSONPrefix(line[len("["):]); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func TestDumpWritesWhatLibyamlWrites(t *testing.T) {
	for _, c := range recordedCases(t) {
		if got, err := c.options.Dump(c.value); string(got) != c.want {
			t.Errorf("%s (%v)\n got %q\nwant %q", value.Repr(c.value), err, got, c.want)
		}
	}
}

func TestPortableReadsBackUnderBothVersions(t *testing.T) {
	values := []any{value.ListOf(strings.Fields("y N on 1e3 0o17 089 1_0 1:30 .5 -.inf 2001-01-01 ~ null = << 0x1F +1")), 1e20, math.Inf(-1)}
	for _, c := range recordedCases(t) {
		values = append(values, c.value)
	}
	for _, v := range values {
		text, err := yamlout.Portable(v)
		if err != nil {
			t.Fatal(err)
		}
		old, err := yaml11.Parse(text, "", yaml11.Options{Data: true, NoJSON: true})
		if value.Repr(old) != value.Repr(v) {
			t.Errorf("YAML 1.1 reads %q as %s (%v), want %s", text, value.Repr(old), err, value.Repr(v))
		}
		var modern any
		if err := yaml.Unmarshal(text, &modern); err != nil || !value.Equal(fromGo(modern), v) {
			t.Errorf("YAML 1.2 reads %q as %#v (%v), want %s", text, modern, err, value.Repr(v))
		}
	}
}

func fromGo(v any) any {
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = fromGo(v[i])
		}
		return value.NewList(v...)
	case map[string]any:
		dict := value.NewDict(len(v))
		for key, item := range v {
			dict.Set(key, fromGo(item))
		}
		return dict
	}
	return v
}

func TestLeavesThatJSONLacks(t *testing.T) {
	v := value.NewList(value.Unsafe("{{ a }}"), value.Sealed("x\ny\n"), &value.Template{Source: "{{ b }}"},
		value.Bytes("hi"), value.Date{Time: time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)})
	tagged, _ := yamlout.Options{}.Dump(v)
	if want := "- !unsafe '{{ a }}'\n- !vault |\n  x\n  y\n- '{{ b }}'\n- !!binary |\n  aGk=\n- 2024-02-29\n"; string(tagged) != want {
		t.Errorf("Dump gives %q, want %q", tagged, want)
	}
	plain, _ := yamlout.Portable(v)
	if want := "- '{{ a }}'\n- |\n  x\n  y\n- '{{ b }}'\n- hi\n- '2024-02-29'\n"; string(plain) != want {
		t.Errorf("Portable gives %q, want %q", plain, want)
	}
}

func TestRefusals(t *testing.T) {
	loop := value.NewList()
	loop.Items = []any{loop}
	for name, v := range map[string]any{"a loop": loop, "not UTF-8": "\xff", "too long": value.NewList(strings.Repeat("a", 2000), 1)} {
		if _, err := (yamlout.Options{NoAliases: true, MaxSize: 1500}).Dump(v); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}
