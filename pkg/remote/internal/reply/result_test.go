package reply

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const fine = `"failed":false,"changed":false`

// The pipeline tests compare further cases with Ansible itself.
var modules = map[string]string{
	"  {\"a\":\n1}  ":            `{"a":1,` + fine + `}`,
	`{"n": [{"_ansible_y": 1}]}`: `{"n":[{}],` + fine + `}`,
	`{"rc": null}`: `{"rc":null,"failed":true,"changed":false,"exception":"(traceback unavailable)",` +
		`"msg":"Task failed: Action failed: Unknown error."}`,
	`{"stdout": "a\u2028\n\u001cb", "stderr": 5}`: `{"stdout":"a` + "\u2028" + `\n\u001cb","stderr":5,"stdout_lines":["a","","","b"],` + fine + `}`,
	`{"stdout": "a", "stdout_lines": 3}`:          `{"stdout":"a","stdout_lines":3,` + fine + `}`,
	`{"warnings": ["a", "a"], "deprecations": [{"msg": "x", "version": "3"}]}`: `{` + fine +
		`,"warnings":["a"],"deprecations":[{"msg":"x","collection_name":null,"version":"3","deprecator":null}]}`,
	`{"ansible_facts": {"ansible_host": 1, "discovered_interpreter_python": 2, "a": 3}, "add_host": {}}`: `{"ansible_facts":{"a":3},` +
		fine + `,"warnings":["ignored the reserved key add_host in the module's result",` +
		`"ignored the fact ansible_host, since it is a connection variable"]}`,
}

func TestOfModule(t *testing.T) {
	for stdout, want := range modules {
		if got, _ := value.AppendJSON(nil, OfModule(Output{Stdout: []byte(stdout), Status: 1})); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", stdout, got, want)
		}
	}
}

func TestADeepResultFailsOnlyItself(t *testing.T) {
	for depth, isRefused := range map[int]bool{maxNesting: false, maxNesting + 1: true, 1001: true} {
		for _, pair := range [][2]string{{"[", "]"}, {`{"a":`, "}"}} {
			result := OfModule(Output{Stdout: []byte(`{"a":` + strings.Repeat(pair[0], depth-1) + "1" + strings.Repeat(pair[1], depth-1) + "}")})
			if got := strings.Contains(value.Field[string](result, "msg"), "nested"); got != isRefused {
				t.Errorf("%d of %s: refused is %v", depth, pair[0], got)
			}
		}
	}
}

func FuzzOfModule(f *testing.F) {
	for stdout := range modules {
		f.Add([]byte(stdout))
	}
	f.Add([]byte(`{"exception": {"event": {"chain": {"follow": true}}}, "deprecations": [1, {"deprecator": {"type": {}}}]}`))
	f.Fuzz(func(t *testing.T, stdout []byte) {
		result := OfModule(Output{Stdout: stdout})
		if _, err := value.AppendJSON(nil, result); err != nil || !result.Has("failed") || !result.Has("changed") {
			t.Errorf("got %s: %v", value.Repr(result), err)
		}
	})
}
