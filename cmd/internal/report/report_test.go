package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func sample(t *testing.T) any {
	t.Helper()
	v, err := value.ParseJSON(`{"host": "<a>", "odd-name": 1, "vars": {"f": 1.5, "whole": 2.0, "big": 123456789012345678901234567890,
		"l": [3, 1.5, "<x>"], "d": {"z": 1, "b": [true, null], "a": 3, "q": 4, "c": 5}, "x-y": "dash", "none": null}}`)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestValuesPrintSensibly(t *testing.T) {
	for source, want := range map[string]string{
		`{{ host }}`: "<a>",
		`{{ vars.f }} {{ vars.whole }} {{ vars.f * 3 }} {{ vars.big }}`: "1.5 2.0 4.5 123456789012345678901234567890",
		`{{ vars.l }}`:          `[3, 1.5, "<x>"]`,
		`{{ vars.l|join:"," }}`: `3,1.5,<x>`,
		`{{ vars.d }}`:          `{"a": 3, "b": [true, null], "c": 5, "q": 4, "z": 1}`,
		`{% for h, rs in record|list|group:"host" %}{{ h }}{{ rs.0.vars.f }}{% endfor %}`: "<a>1.5",
		`{{ host|json }}`:                                                             `"<a>"`,
		`{% for k in vars.d %}{{ k }}{% endfor %}`:                                    "abcqz",
		`{% for k in vars.d reversed %}{{ k }}{% endfor %}`:                           "zqcba",
		`{% for k, v in vars.d %}{{ k }}{% endfor %}`:                                 "abcqz",
		`{% for x in vars.l %}{{ x }};{% endfor %}`:                                   "3;1.5;<x>;",
		`{% for x in vars.l %}{{ forloop.Counter }}{{ vars.loop.index }}{% endfor %}`: "123",
		`{% for x in nothing %}{{ x }}{% empty %}-{% endfor %}`:                       "-",
		`{{ record["odd-name"] }} {{ vars["x-y"] }}`:                                  "1 dash",
		`{% if vars.f == 1.5 and "a" in vars.d %}yes{% endif %}`:                      "yes",
		`[{{ vars.none }}{{ nothing }}]{{ nothing|default:"}}" }}`:                    "[]}}",
		`a {{- host -}} b {% verbatim %}{{ host }}{% endverbatim %}.`:                 "a<a>b {{ host }}.",
	} {
		template, err := FromText(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		if got, err := template.Record(sample(t)); got != want+"\n" || err != nil {
			t.Errorf("%s gave %q, %v; want %q", source, got, err, want)
		}
	}
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOnlyHTMLIsEscaped(t *testing.T) {
	const page = `{% extends "base" %}{% block body %}{% for r in records %}{% include "row" %}{% endfor %}{% endblock %}`
	dir := writeFiles(t, map[string]string{
		"page.html": page, "page.txt": page,
		"base": `<p>{% block body %}{% endblock %}</p>`,
		"row":  `{{ r.host }} {{ r.vars.l }} {{ r.host|safe }} {% cycle r.host "b" %}`,
	})
	for name, want := range map[string]string{
		"page.html": `<p>&lt;a&gt; [3, 1.5, &quot;&lt;x&gt;&quot;] <a> &lt;a&gt;</p>`,
		"page.txt":  `<p><a> [3, 1.5, "<x>"] <a> <a></p>`,
	} {
		template, err := FromFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := template.Records([]any{sample(t)}); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestRenderingErrorsQuoteNoValue(t *testing.T) {
	for _, text := range []string{`{% include token %}`, `{{ 1|yesno:token }}`, `{{ token.a.b }}`, `{{ token|date:token }}`, `{{ token(1) }}`} {
		template, err := FromText(text)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := template.Record(value.DictOf("token", "S3CRET")); err == nil || strings.Contains(err.Error(), "S3CRET") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"jinja": "\n{{ x | default('y') }}", "method": "{% for k, v in d.items() %}{% endfor %}",
		"counter": "{% for x in l %}{% if not loop.last %},{% endif %}{% endfor %}",
		"outer":   `{% include "jinja" %}`, "missing": `{% include "gone" %}`, "endless": `{% include "endless" %}`,
	})
	for name, want := range map[string][2]string{
		"jinja":   {"jinja:2: ", "vars-resolve --render"},
		"outer":   {"jinja:2: ", "vars-resolve --render"},
		"method":  {"items()", "Django"},
		"counter": {"forloop.Counter", ""},
		"missing": {"missing: cannot include", ""},
		"endless": {"without end", ""},
	} {
		_, err := FromFile(filepath.Join(dir, name))
		if err == nil || !strings.Contains(err.Error(), want[0]) || !strings.Contains(diag.Hint(err), want[1]) {
			t.Errorf("%s gave %v with the hint %q; want %q", name, err, diag.Hint(err), want)
		}
	}
}
