package yaml11

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Each text, and Python's repr of what Ansible loads from it.
var loads = map[string]string{
	"[yes, No, ON, oFF, y, ~, Null, '']":                 "[True, False, True, 'oFF', 'y', None, None, '']",
	"[0644, 089, 0o7, 0x_f, 0b11, 1_000, -0, +1]":        "[420, '089', '0o7', 15, 3, 1000, 0, 1]",
	"[22:22, 80:80, 1:30.5, 0:30, 99999999999999999999]": "[1342, '80:80', 90.5, '0:30', 99999999999999999999]",
	"[1e3, 1.0e3, 1.0e+3, .5, -.5, 1., -.inf, 1.2.3]":    "['1e3', '1.0e3', 1000.0, 0.5, '-.5', 1.0, -inf, '1.2.3']",
	"[1e3]": "[1000.0]",
	"[2024-01-02, 2024-1-2, 2024-1-2 3:04:05.5]":           "[datetime.date(2024, 1, 2), '2024-1-2', datetime.datetime(2024, 1, 2, 3, 4, 5, 500000)]",
	"[!!str 1, !!int '2', !!float 3, !!binary aGk=]":       "['1', 2, 3.0, b'hi']",
	"[!unsafe '7', !!set {a}, !!omap [a: 1]]":              "[7, ['a'], [('a', 1)]]",
	"{1: a, b: c, true: d, =: e}":                          "{1: 'd', 'b': 'c', '=': 'e'}",
	"[&a {x: 1}, &b {y: 2, x: 2}, {z: 3, <<: [*a, *b]}]":   "[{'x': 1}, {'y': 2, 'x': 2}, {'y': 2, 'x': 1, 'z': 3}]",
	"[http://x/y?z=1, a ? b, {? k : v}, '?']":              "['http://x/y?z=1', 'a ? b', {'k': 'v'}, '?']",
	`[a, "\/", "\\/", '\/', \/, 'b\']`:                     `['a', '/', '\\/', '\\/', '\\/', 'b\\']`,
	"# note\n%YAML 1.2\n---\na: yes":                       "{'a': True}",
	"\xff\xfea\x00:\x00 \x00\xe9\x00\r\x00\n\x00":          "{'a': 'é'}",
	"\xef\xbb\xbf{\"a\":\t\"\\ud83d\\ude00\", \"b\": 1e3}": "{'a': '😀', 'b': 1000.0}",
	"# nothing": "None",
}

func TestLoads(t *testing.T) {
	for text, want := range loads {
		if document, err := Decode([]byte(text), "f", Options{}); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := value.Repr(document.Value); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func laughs() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return text
}

func TestRefusalsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb:\n  c: 1\n d: 2\ne: 3": "f:4: invalid YAML",
		"a: 1\nb: {{ x }}/y\nc: 2":      "f:2: invalid YAML: did not find expected key; put quotes",
		"a: 1\nb: {{ x }}":              "f:2: invalid YAML: a key must be a single plain value; put quotes",
		"a:\n\tb: 1":                    "f:2: invalid YAML: found character that cannot start any token; indent with spaces",
		"a: 'open\nb: 1\nc: 2":          "f:1: invalid YAML",
		"a: 1\nb: \"\\'\"":              "f:2: invalid YAML: found unknown escape",
		"a: 1\nb: caf\xe9\nc: 2":        "f:2: invalid YAML",
		"a: 1\nb: *hunter2":             "f:2: invalid YAML: a value starts with * but names no anchor",
		"a: !hunter2":                   "f:1: the value starts with a ! tag",
		"a: 1\n---\nb: 2":               "f:2: a second YAML document",
		"  a: 1\nb: 2":                  "f:2: invalid YAML",
		"a: 2024-02-30":                 "f:1: the value has the form of a date",
		"a: =":                          "f:1: a bare =",
		"a: &x 1\nb: &x 2":              "f:2: the anchor &x is defined twice",
		"a: &x [*x]":                    "f:1: the alias *x",
		"<<: 1":                         "f:1: << takes a mapping",
		"{\"a\": 1,\n\"b\" 2}":          "f:2: invalid JSON",
		"a:\u00a01\nb: 2":               "f:1: a no-break space follows the key's colon",
		"a: |\n x:\u00a0y\nb: 'c:\u00a0d'\ne:\u00a01\n\nf: 2": "f:4: a no-break space follows",
		"- name:\u00a0x\n  ping:":                             "f:1: a no-break space follows",
		"a: 'b:\u00a0c'\n d: 1":                               "f:2: invalid YAML",
		"{\"a\": 1,\n\"b\":\u00a0[\n2]}":                      "f:2: a no-break space follows",
		"```yaml\na: 1\n```":                                  "f:1: this line is a Markdown fence",
		"Try this\n\n~~~\na: 1\n~~~":                          "f:3: this line is a Markdown fence",
		"  ```\n  a: 1":                                       "f:1: this line is a Markdown fence",
		"{\"a\": 1}\n```":                                     "f:2: this line is a Markdown fence",
		"a: |\n  ```\nb: [":                                   "f:3: invalid YAML",
		laughs():                                              "f:7: aliases repeat more than the limit",
		strings.Repeat("- ", maxDepth+1):                      "f:1: values are nested deeper than the limit",
	} {
		_, err := Parse([]byte(text), "f", Options{})
		if got := fmt.Sprintf("%v; %s", err, diag.Hint(err)); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

func TestANoBreakSpaceThatAnsibleAcceptsKeepsItsValue(t *testing.T) {
	for _, c := range []struct{ text, value, warning string }{
		{"a:\n  b:\u00a01", `{'a': 'b:\xa01'}`, "f:2: a no-break space follows"},
		{"{\"a\":\u00a01}", `{'a': '\xa01'}`, "f:1: a no-break space follows"},
		{"a: b:\u00a01", `{'a': 'b:\xa01'}`, ""},
		{"a: |\n  b:\u00a01\n  ```", "{'a': 'b:\\xa01\\n```'}", ""},
	} {
		var log strings.Builder
		got, err := Parse([]byte(c.text), "f", Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
		if err != nil || value.Repr(got) != c.value || !strings.Contains(log.String(), c.warning) || c.warning == "" && log.Len() > 0 {
			t.Errorf("%q: got %s, %v, and logged %q", c.text, value.Repr(got), err, &log)
		}
	}
}

func TestOnlyTrustedTextIsATemplate(t *testing.T) {
	const text = "plain: x\n'{{ key }}': '{{ a }}'\nraw: !unsafe ['{{ a }}']\nsealed: !vault v"
	got, _ := Parse([]byte(text), "f", Options{})
	dict := got.(*value.Dict)
	if template := value.Field[*value.Template](dict, "{{ key }}"); template == nil || template.File != "f" || template.Line != 2 {
		t.Errorf("got %+v", template)
	}
	if value.Field[*value.List](dict, "raw").Items[0] != value.Unsafe("{{ a }}") || value.Field[value.Sealed](dict, "sealed") != "v" {
		t.Errorf("got %#v", dict)
	}
	for _, text := range []string{"a: '{{ a }}'", `{"a": "{{ a }}"}`} {
		if data, _ := Parse([]byte(text), "", Options{Data: true}); value.NeedsRendering(data) {
			t.Errorf("%s as data holds a template", text)
		}
	}
}

func TestLinesSurviveVaultsAliasesAndMerges(t *testing.T) {
	sealed, _ := vault.Encrypt([]byte("a: &x\n  list:\n    - 1\n    - 2\nb: *x\nc:\n  <<: *x\n"), []byte("pw"), "")
	document, err := Decode(sealed, "f", Options{Keys: vault.KeyringOf("pw")})
	if err != nil || !document.Vaulted {
		t.Fatal(document, err)
	}
	for name, v := range document.Value.(*value.Dict).All() {
		list := value.Field[*value.List](v.(*value.Dict), "list")
		if document.KeyLine(v.(*value.Dict), "list") != 2 || document.ItemLine(list, 1) != 4 {
			t.Errorf("%s lost its lines", name)
		}
	}
}

// Whatever loads is finite, and whatever does not says where.
func FuzzParse(f *testing.F) {
	for text := range loads {
		f.Add([]byte(text))
	}
	f.Add([]byte("[0000-00-00]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text, "f", Options{})
		if _, isPlaced := diag.PlaceOf(err); err != nil && !isPlaced {
			t.Fatalf("no place in %v", err)
		}
		if _, err := value.AppendJSON(nil, v); err != nil {
			t.Fatal(err)
		}
	})
}
