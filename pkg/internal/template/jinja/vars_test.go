package jinja_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// testScope is a scope that spells out each variable.
type testScope struct{ variables map[string]jinja.Variable }

func (s *testScope) Lookup(name string) (jinja.Variable, bool) {
	v, ok := s.variables[name]
	return v, ok
}

func (s *testScope) Names() []string { return slices.Sorted(maps.Keys(s.variables)) }

func TestErrorsNameTheRootCause(t *testing.T) {
	for _, test := range []struct{ vars, want, hint string }{
		{"out: '{{ a }}'\na: 'x{{ b.c }}'\nb: {}", "vars.yml:2: 'b.c' is undefined: object of type 'dict' has no attribute 'c'", ""},
		{"out: '{{ b[k] }}'\nk: z\nb: {}", "vars.yml:1: 'b[k]' is undefined: object of type 'dict' has no attribute 'z'", ""},
		{"\nout: '{{ [nope] }}'", "vars.yml:2: 'nope' is undefined", ""},
		{"out: '{{ a | default(1) }}'\na: '{{ b }}'\nb: '{{ a }}'", "vars.yml:2: variable refers to itself: a -> b -> a", ""},
		{"out: '{{ a | upper }}'\na: '{{ 1 + [] }}'", "vars.yml:2: cannot apply + to int and list", ""},
		{"out: '{{ 1 + }}'", "vars.yml:1: bad template: expected an expression, but found the end of the tag", ""},
		{"out: '{% for x in y %}{% endif %}'", `vars.yml:1: bad template: unexpected tag "endif" inside for, which goes on with else or endfor`, ""},
		{"out: '{{ 1 | dfeault }}'", `vars.yml:1: unknown filter "dfeault"`, `did you mean "default"?`},
		{"out: '{{ 1 is defind }}'", `vars.yml:1: unknown test "defind"`, `did you mean "defined"?`},
		{"out: '{{ 1 | ipaddr }}'", `vars.yml:1: unknown filter "ipaddr"`, `did you mean "ansible.utils.ipaddr"?`},
		{`out: '{{ q("flie") }}'`, `vars.yml:1: unknown lookup "flie"`, `did you mean "file"?`},
		{`out: '{{ q("a.b.c") }}'`, `vars.yml:1: unknown lookup "a.b.c"`, "check the name, and that its collection is installed: ansible-galaxy collection install a.b"},
	} {
		_, err := bind(newEngine(), definitions(t, test.vars)).Get("out")
		if err == nil || err.Error() != test.want || diag.Hint(err) != test.hint {
			t.Errorf("%s\n got %v (hint %q)\nwant %s (hint %q)", test.vars, err, diag.Hint(err), test.want, test.hint)
		}
	}
}

func TestErrorInAFileHasItsLine(t *testing.T) {
	for source, want := range map[string]string{
		"a\n{% if true %}\n{{ nope }}\n{% endif %}":     "t.j2:3: 'nope' is undefined",
		"#jinja2:trim_blocks:False\n\n{{ 'a }}\n":       "t.j2:3: bad template: a string is not closed",
		"{% if false %}\n{% elif 1 / 0 %}\n{% endif %}": "t.j2:2: division by zero",
	} {
		_, err := bind(newEngine(), nil).RenderFile(jinja.File{Path: "t.j2", Source: source, Syntax: jinja.DefaultSyntax()})
		if err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
}

func TestALeafInACycleIsTriedAgain(t *testing.T) {
	vars := bind(newEngine(), definitions(t, "a: '{{ 1 | default(b) }}'\nb: '{{ a + 1 }}'"))
	if a, b := mustGet(t, vars, "a"), mustGet(t, vars, "b"); a != "1" || b != "2" {
		t.Errorf("a is %s and b is %s", a, b)
	}
}

func secretVars(t *testing.T, source string) *jinja.Vars {
	t.Helper()
	return newEngine().NewSession(jinja.SessionOptions{Effects: true}).Bind(&testScope{map[string]jinja.Variable{
		"out":     {Value: template(source)},
		"inline":  {Value: value.DictOf("open", "x", "token", value.Sealed("sealed:hunter2"))},
		"locked":  {Value: value.Sealed("other")},
		"filed":   {Value: "hunter2", Data: true, Secret: true},
		"pin":     {Value: 86753, Data: true, Secret: true},
		"braces":  {Value: template("{{ hunter2 }}"), Secret: true},
		"derived": {Value: template("{{ filed | upper }}")},
	}})
}

func TestSecretsAreTracked(t *testing.T) {
	for source, want := range map[string]bool{
		"{{ inline.open }}": false, "{{ inline | length }}": false, "{{ 1 if true else filed }}": false,
		"{{ inline }}": true, "{{ inline.token | length }}": true, "{{ derived }}": true, "{{ lookup('vars', 'derived') }}": true,
		"{% set _ = inline.update(a=1) %}{{ inline }}": true,
	} {
		vars := secretVars(t, source)
		mustGet(t, vars, "derived") // a result that is already known still tells what it touched
		if result, err := vars.Get("out"); err != nil || result.Secret != want {
			t.Errorf("%s: secret is %v, error %v", source, result.Secret, err)
		}
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	for _, source := range []string{
		"{{ {}[filed] }}", "{{ [{}[inline.token]] }}", "{{ {}.pop(filed) }}", "{{ lookup('file', filed) }}", "{{ braces }}",
		"{{ lookup('vars', filed) }}", "{{ ('{:' ~ filed ~ '}').format(1) }}", "{{ [1] | map(filed) }}", "{{ {}[\"it's \" ~ filed] }}",
		"{{ nope | mandatory(filed) }}", "{{ {} | json_query(filed ~ '(a)') }}", "{{ {} | combine(**{filed: 1}) }}",
		"{{ [1][pin] }}", "{{ lookup('password', '/dev/null/' ~ filed) }}", "{{ undef(filed) }}", "{% include filed %}", "{{ lookup('template', filed) }}",
	} {
		_, err := secretVars(t, source).Get("out")
		if err == nil || strings.Contains(err.Error()+diag.Hint(err), "hunter2") || strings.Contains(err.Error(), "86753") {
			t.Errorf("%s: got %v (hint %q)", source, err, diag.Hint(err))
		}
	}
}

func TestMaskingKeepsTheNamesOfTypesAndPlugins(t *testing.T) {
	for source, want := range map[string]string{
		"{{ {}[filed] }}":             "object of type 'dict' has no attribute (secret)",
		"{{ lookup('file', filed) }}": "The lookup plugin 'file' failed: cannot find the file (secret)",
		"{{ filed | from_json }}":     "The filter plugin 'ansible.builtin.from_json' failed",
	} {
		if _, err := secretVars(t, source).Get("out"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestASealedValueThatStaysShut(t *testing.T) {
	if _, err := secretVars(t, "{{ locked | default(1) }}").Get("out"); !errors.Is(err, errWrongPassword) {
		t.Errorf("got %v", err)
	}
	vars := secretVars(t, "{{ [locked is vault_encrypted, inline.token is vault_encrypted, filed is vault_encrypted] }}")
	if got := mustGet(t, vars, "out"); got != "[True, True, False]" {
		t.Errorf("got %s", got)
	}
}

type hostsScope struct{ testScope }

func (*hostsScope) OfHosts() {}

func TestOtherHostsRenderInTheirOwnScope(t *testing.T) {
	hostvars := &hostsScope{testScope{map[string]jinja.Variable{}}}
	host := func(name, source string) *testScope {
		scope := &testScope{map[string]jinja.Variable{
			"name": {Value: name}, "url": {Value: template("http://{{ name }}")}, "broken": {Value: template("{{ 1 / 0 }}")},
			"hostvars": {Value: hostvars}, "out": {Value: template(source)},
		}}
		hostvars.variables[name] = jinja.Variable{Value: scope}
		return scope
	}
	host("b", "")
	for source, want := range map[string]string{
		"{{ hostvars.b.url }}": "'http://b'",
		"{{ hostvars | map('extract', hostvars) | selectattr('name', 'ne', 'a') | map(attribute='url') }}": "['http://b']",
		"{{ hostvars.values() | map(attribute='url') }}":                                                   "['http://a', 'http://b']",
		"{{ ['broken' in hostvars.b, hostvars.c.url | default(0), hostvars.b.get('nope', 1)] }}":           "[True, 0, 1]",
		"{{ [hostvars.get('c', {}) is defined] }}":                                                         "[False]",
		"{{ [[hostvars.b]] | flatten | map(attribute='url') }}":                                            "['http://b']",
		"{{ q('items', [hostvars.b]) | map(attribute='url') }}":                                            "['http://b']",
		"{{ q('dict', hostvars) | map(attribute='value.name') }}":                                          "['a', 'b']",
		"{{ '%(url)s' % hostvars.b }}":                                                                     "'http://b'",
	} {
		if got := mustGet(t, newEngine().NewSession(jinja.SessionOptions{}).Bind(host("a", source)), "out"); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestReads(t *testing.T) {
	vars := bind(newEngine(), definitions(t, "out: '{{ a }}{{ range(a) }}{{ nope | default(1) }}'\na: '{{ b }}'\nb: 1"))
	mustGet(t, vars, "out")
	if got := vars.Reads("out"); !slices.Equal(got, []string{"a", "nope"}) {
		t.Errorf("got %v", got)
	}
}

func TestConditions(t *testing.T) {
	vars := newEngine().NewSession(jinja.SessionOptions{}).Bind(&testScope{map[string]jinja.Variable{
		"written": {Value: "1 == 1"}, "reported": {Value: "2 == 2", Data: true}, "n": {Value: "a"}, "lines": {Value: "a\nb"},
	}})
	for condition, want := range map[any]string{
		true: "True", nil: "True", "n == 'b'": "False", "'{{ n }}' == 'a'": "True", `'\n' in lines`: "True",
		"{{ n == 'a' }}\n": "True", "{{ written }}": "True", "nope is defined and nope": "False",
		"{{ reported }}": "is data", "{{ 3 }} == {{ 3 }}": "is data", "{{ 1 }} == 1": "bad template",
		"n": "gives str", 1: "gives int", "none": "gives NoneType", "": "cannot be empty", "nope": "is undefined",
		value.Unsafe("true"): "!unsafe",
	} {
		holds, err := vars.Condition(condition)
		got := value.Repr(holds)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%v: got %s, want %s", condition, got, want)
		}
	}
}

func TestSearchingALongListOften(t *testing.T) {
	vars := bind(newEngine(), definitions(t, `
out: >-
  {% set l = range(100) | map('string') | list + ['7'] %}{% set seen = [] %}
  {%- for round in range(3) %}{% for i in range(9) %}{% set _ = seen.append([l.index('7'), 'x' in l]) %}{% endfor %}
  {%- set _ = l.reverse() if round else l.insert(0, 'x') %}{% endfor %}{{ seen | unique }}`))
	if got := mustGet(t, vars, "out"); got != "[[7, False], [8, True], [0, True]]" {
		t.Errorf("got %s", got)
	}
}

func TestExtensions(t *testing.T) {
	vars := definitions(t, `
out: >-
  {% set l = [] %}{% for i in range(9) %}{% if i == 1 %}{% continue %}{% elif i == 4 %}{% break %}{% endif %}
  {%- do l.append(i) %}{% endfor %}{{ l }}
stray: "{% for i in [1] %}{% macro m() %}{% break %}{% endmacro %}{% endfor %}"`)
	extended := bind(jinja.NewEngine(jinja.Options{Extensions: []string{"jinja2.ext.do", "jinja2.ext.loopcontrols"}}), vars)
	if got := mustGet(t, extended, "out"); got != "[0, 2, 3]" {
		t.Errorf("got %s", got)
	}
	if _, err := extended.Get("stray"); jinja.KindOf(err) != jinja.KindSyntax {
		t.Errorf("break in a macro: got %v", err)
	}
	if _, err := bind(newEngine(), vars).Get("out"); !strings.Contains(diag.Hint(err), "jinja2.ext.loopcontrols") {
		t.Errorf("without the extensions: got %v", err)
	}
}

func TestNoTemplateChangesASharedValue(t *testing.T) {
	shared := definitions(t, `
list: [[1]]
ns: "{{ namespace(l=list) }}"
cycle: "{{ [cycler(list)] }}"
a: "{{ ns.l.append(2) }}"
b: "{{ cycle[0].next().append(2) }}"
c: "{{ list['app' ~ 'end'](2) }}"
d: "{{ lookup('vars', 'list')[0].append(2) }}"
e: "{{ (list | sort | first).append(2) }}"`)
	vars := bind(newEngine(), shared)
	for _, name := range shared.Names() {
		_, _ = vars.Get(name) // some are refused, which is as good
		if list, _ := shared.Get("list"); value.Repr(list) != "[[1]]" {
			t.Fatalf("%s changed the list to %s", name, value.Repr(list))
		}
	}
}
