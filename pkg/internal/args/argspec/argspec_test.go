package argspec

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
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
		{"{n: {type: int}, s: {default: x}, p: {type: path, required: true}, l: {type: list, elements: str}}", "{n: null, s: null, p: null, l: [null]}", ""},
		{"{a: {choices: [x]}}", "{a: null}", "value of a must be one of: x, got: None"},
		{"{l: {type: list, choices: [x]}}", "{l: [x, v, w]}", "value of l must be one or more of: x. Got no match for: v, w"},
		{"{l: {type: list, options: {a: {}}}}", "{l: [{b: 1}]}", ""},
		{"{k: {aliases: [kk]}, d: {" + pair + "}}", "{d: {c: 1}, z: 1}", "d.c, z. Supported parameters include: d, k (kk)."},
		{"{n: {type: int}}", "{n: 1.5}", "argument 'n' is of type float and we were unable to convert to int"},
		{"{l: {type: list}}", "{l: {}}", "argument 'l' is of type dict and we were unable to convert to list"},
		{"{l: {type: list, elements: bool}}", "{l: [maybe]}", "Elements value for option 'l' is of type str and we were unable to convert to bool: not a valid boolean"},
		{"{b: {required: true}, a: {required: true}}", "{}", "missing required arguments: a, b"},
		{"{a: {required: true, aliases: [old]}}", "{old: 1}", ""},
		{"{a: {choices: ['yes', 'no']}}", "{a: true}", ""},
		{"{a: {choices: [x], no_log: true}}", "{a: hunter2}", "value of a must be one of: x, got: a hidden value"},
		{"{a: {type: int, default: x}}", "{}", "argument 'a' is of type str and we were unable to convert to int"},
		{"{d: {" + pair + "}}", "{d: {c: 1}}", "d.c. Supported parameters include: a, b."},
		{"{d: {" + pair + ", mutually_exclusive: [[a, b]]}}", "{d: {a: 1, b: 1}}", "parameters are mutually exclusive: a|b found in d"},
		{"{d: {" + pair + ", required_together: [[a, b]]}}", "{d: {a: 1}}", "parameters are required together: a, b found in d"},
		{"{d: {" + pair + ", required_one_of: [[a, b]], apply_defaults: true}}", "{}", "one of the following is required: a, b found in d"},
		{"{d: {" + pair + ", required_by: {a: b}}}", "{d: {a: 1}}", "missing parameter(s) required by 'a': b found in d"},
		{"{d: {" + pair + ", required_if: [[a, x, [b]]]}}", "{d: {a: x}}", "a is x but all of the following are missing: b found in d"},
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
	if err := o.Done("pause"); !strings.Contains(diag.Hint(err), `did you mean "seconds"`) {
		t.Errorf("got %v", err)
	}
}
