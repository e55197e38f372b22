package jinja_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// doubled makes n.v hold its first value 2**60 times, in very little memory.
func doubled(first, pair string) string {
	return "{% set n = namespace(v=" + first + ") %}{% for i in range(60) %}{% set n.v = " + pair + " %}{% endfor %}"
}

func TestRunawayTemplatesFailAlone(t *testing.T) {
	engine := newEngine()
	const selfContaining = "{% set l = [] %}{% set _ = l.append(l) %}"
	for source, want := range map[string]jinja.Kind{
		"{{ range(10**12) | list }}":                      jinja.KindLimit,
		"{% for i in range(10**12) %}{% endfor %}":        jinja.KindLimit,
		"{{ 'x' * 10**12 }}":                              jinja.KindLimit,
		"{{ 'x' * 10**30 }}":                              jinja.KindLimit,
		"{{ [1] * 10**12 }}":                              jinja.KindLimit,
		"{{ 9 ** (9 ** 9) }}":                             jinja.KindLimit,
		"{{ 'x'.center(10**12) }}":                        jinja.KindLimit,
		"{{ '%99999999999999999999d' % 1 }}":              jinja.KindLimit,
		"{{ '{:.99999999999f}'.format(1.5) }}":            jinja.KindLimit,
		"{{ ('x' * 99999).replace('', 'y' * 99999) }}":    jinja.KindLimit,
		"{{ query('sequence', 'end=1000000000000') }}":    jinja.KindLimit,
		"{{ query('nested', *[range(999) | list] * 4) }}": jinja.KindLimit,
		doubled("'x'", "n.v ~ n.v"):                       jinja.KindLimit,
		doubled("3", "n.v * n.v"):                         jinja.KindLimit,
		doubled("1", "[n.v, n.v]") + "{{ n.v }}":          jinja.KindLimit,
		doubled("1", "[n.v, n.v]") + "{{ n.v == n.v }}":   jinja.KindLimit,
		doubled("1", "(n.v,)") + "{{ {n.v: 1} }}":         jinja.KindType,

		"{% set r = range(9999) | list %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}": jinja.KindLimit,
		"{% set l = [1] %}{% for i in l %}{% set _ = l.extend(l) %}{% endfor %}":                   jinja.KindLimit,

		"{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}":                    jinja.KindRecursion,
		"{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}":                     jinja.KindRecursion,
		"{% block a %}{{ self.a() }}{% endblock %}":                                   jinja.KindRecursion,
		selfContaining + "{{ l }}":                                                    jinja.KindRecursion,
		selfContaining + "{{ l | to_json }}":                                          jinja.KindRecursion,
		selfContaining + "{{ l == l }}":                                               jinja.KindRecursion,
		"{{ " + strings.Repeat("(", 99999) + "1" + strings.Repeat(")", 99999) + " }}": jinja.KindSyntax,
		"{{ 1" + strings.Repeat("+1", 99999) + " }}":                                  jinja.KindSyntax,
		"{{ " + strings.Repeat("-", 99999) + "1 }}":                                   jinja.KindSyntax,
		strings.Repeat("{% if 1 %}", 9999):                                            jinja.KindSyntax,
	} {
		vars := bind(engine, value.DictOf("runaway", template(source), "other", template("{{ 1 + 1 }}")))
		if _, err := vars.Get("runaway"); err == nil || jinja.KindOf(err) != want {
			t.Errorf("%.200s: got %v (kind %d), want kind %d", source, err, jinja.KindOf(err), want)
		}
		if got := mustGet(t, vars, "other"); got != "2" {
			t.Errorf("after %.200s: other is %s", source, got)
		}
	}
}

func TestDefaultDoesNotHideALimit(t *testing.T) {
	vars := bind(newEngine(), definitions(t, `
huge: "{{ 'x' * 10**12 }}"
out: "{{ lookup('vars', 'huge', errors='ignore') | default(1) }}"`))
	if _, err := vars.Get("out"); jinja.KindOf(err) != jinja.KindLimit {
		t.Errorf("got %v", err)
	}
}

func TestLongChainOfReferences(t *testing.T) {
	const length = 5000
	chain := value.DictOf("v0", 0)
	for i := 1; i <= length; i++ {
		chain.Set(fmt.Sprint("v", i), template(fmt.Sprintf("{{ v%d + 1 }}", i-1)))
	}
	if got := mustGet(t, bind(newEngine(), chain), fmt.Sprint("v", length)); got != fmt.Sprint(length) {
		t.Errorf("got %s", got)
	}
}

// FuzzRender feeds the lexer, the parser and the evaluator. It runs without lookups, which reach outside.
func FuzzRender(f *testing.F) {
	for _, one := range readCases(f, "testdata/language.jsonl") {
		f.Add(value.Field[string](one, "template"))
	}
	vars := definitions(f, `{abc: [a, b, c], nums: [3, 1, 2], d: {a: 1, b: ["{{ abc }}"]}, stamp: 2021-03-04 05:06:07}`)
	before, library := value.Repr(vars), filters.Library()
	f.Fuzz(func(t *testing.T, source string) {
		session := jinja.NewEngine(jinja.Options{Library: library}).NewSession(jinja.SessionOptions{})
		bound := session.Bind(jinja.DictScope(vars))
		_, _ = bound.Condition(source)
		if result, err := bound.Render(template(source)); err == nil {
			asJSON(t, result.Value)
		} else if err.Error() == "" {
			t.Error("the error has no text")
		}
		if value.Repr(vars) != before {
			t.Fatalf("shared definitions changed to %s", value.Repr(vars))
		}
	})
}
