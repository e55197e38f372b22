package argspec

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func dict(t *testing.T, text string) *value.Dict {
	t.Helper()
	v, err := yaml11.Parse([]byte(text), "", yaml11.Options{Data: true})
	if err != nil {
		t.Fatal(err)
	}
	return v.(*value.Dict)
}

func TestValidate(t *testing.T) {
	const pair = "type: dict, options: {a: {}, b: {}}"
	for _, c := range []struct{ options, args, want string }{
		{"{n: {type: int}, f: {type: float}, b: {type: bool}}", "{n: '80', f: 1, b: 'on'}", ""},
		{"{l: {type: list, elements: int}, d: {type: dict}, s: {type: bytes}}", "{l: '1,2', d: 'a=1, b=2', s: 10M}", ""},
		{"{n: {type: int}}", "{n: null}", ""},
		{"{n: {type: int}}", "{n: 1.5}", "argument 'n': this float cannot be read as int"},
		{"{l: {type: list}}", "{l: {}}", "argument 'l': this dict cannot be read as list"},
		{"{l: {type: list, elements: bool}}", "{l: [maybe]}", "an element of argument 'l': this str cannot be read as bool"},
		{"{b: {required: true}, a: {required: true}}", "{}", "missing required arguments: a, b"},
		{"{a: {required: true, aliases: [old]}}", "{old: 1}", ""},
		{"{a: {choices: ['yes', 'no']}}", "{a: true}", ""},
		{"{a: {choices: [x], no_log: true}}", "{a: hunter2}", "value of a must be one of: x, got: a hidden value"},
		{"{a: {type: int, default: x}}", "{}", "argument 'a': this str cannot be read as int"},
		{"{d: {" + pair + "}}", "{d: {c: 1}}", "unsupported arguments: c (supported: a, b) found in d"},
		{"{d: {" + pair + ", mutually_exclusive: [[a, b]]}}", "{d: {a: 1, b: 1}}", "only one of these may be given: a, b found in d"},
		{"{d: {" + pair + ", required_together: [[a, b]]}}", "{d: {a: 1}}", "these must be given together: a, b found in d"},
		{"{d: {" + pair + ", required_one_of: [[a, b]], apply_defaults: true}}", "{}", "one of these is required: a, b found in d"},
		{"{d: {" + pair + ", required_by: {a: b}}}", "{d: {a: 1}}", "a also needs: b found in d"},
		{"{d: {" + pair + ", required_if: [[a, x, [b]]]}}", "{d: {a: x}}", "a is x, so these are needed: b found in d"},
		{"{d: {" + pair + ", required_if: [[a, x, [b]]]}}", "{d: {a: y}}", ""},
	} {
		if got := strings.Join(Validate(dict(t, c.options), dict(t, c.args)), "\n"); got != c.want {
			t.Errorf("%s with %s:\n got %q\nwant %q", c.options, c.args, got, c.want)
		}
	}
}

func TestOptionsRefuseWhatNothingRead(t *testing.T) {
	o := Read(dict(t, "{secnds: 1}"))
	o.Int("seconds", 0)
	if err := o.Done(); err == nil || !strings.Contains(err.Error(), `did you mean "seconds"`) {
		t.Errorf("got %v", err)
	}
}
