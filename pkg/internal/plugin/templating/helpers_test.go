package templating_test

import (
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/plugintest"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/templating"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const archive = "testdata/project.txtar"

// host is a scope in which the variable password came from a vaulted file.
type host struct{ *value.Dict }

func (h *host) Lookup(name string) (jinja.Variable, bool) {
	definition, found := h.Get(name)
	return jinja.Variable{Value: definition, Secret: name == "password"}, found
}

type hostvars struct{ host }

func (*hostvars) OfHosts() {}

func trusted(source string) any { return value.Trusted(source, "vars.yml", 1) }

// fixture evaluates expressions for one host of a project.
type fixture struct {
	*plugintest.Project
	finder *templating.Finder
	scope  *host
}

func newFixture(t testing.TB, p *plugintest.Project) *fixture {
	other := &host{value.DictOf(
		"address", trusted("{{ 'net' | named }}.{{ 1 | times_2 }}"), "net", "192.0.2", "said", "{{ 6 * 7 }}",
		"broken", trusted("{{ not_set }}"), "password", "hunter2",
	)}
	definitions := value.DictOf(
		"playbook_dir", p.Dir, "hostvars", &hostvars{host{value.DictOf("other", other)}},
		"day", value.Date{Time: time.Date(2024, 2, 28, 0, 0, 0, 0, time.UTC)},
		"partly", value.DictOf("good", trusted("{{ 1 + 1 }}"), "missing", trusted("{{ not_set }}"), "bad", trusted("{{ 1 / 0 }}")),
		"word", "hello", "greeting", trusted("{{ word }} {{ guest }}"), "paint_colour", "red",
		"said", "{{ 6 * 7 }}", "report", value.DictOf("{{ 1 }}", value.NewList("{{ 6 * 7 }}")), "mixed", trusted("{{ 1 + 1 }} and {{ said }}"),
		"password", "hunter2", "inline", value.Sealed(plugintest.Seal(t, "swordfish")), "login", trusted("me:{{ password }}"),
		"inner", trusted("{{ '' | pids }}"), "middle", trusted("{{ 'inner' | pids }}"),
	)
	engine := template.NewEngine(template.Options{Keys: p.Keys, Reuse: true})
	return &fixture{p, templating.NewFinder(t.Context(), p.Bridge, engine), &host{definitions}}
}

func (f *fixture) session() *jinja.Session {
	return f.finder.Engine().NewSession(jinja.SessionOptions{Effects: true})
}

func (f *fixture) eval(expression string) (jinja.Result, error) {
	return f.session().Bind(f.scope).Eval(expression, diag.Place{File: "site.yml", Line: 7})
}

// expect compares the repr of each expression's value.
func (f *fixture) expect(t *testing.T, cases ...[2]string) {
	t.Helper()
	for _, c := range cases {
		result, err := f.eval(c[0])
		if got := value.Repr(result.Value); err != nil || got != c[1] {
			t.Errorf("%s\n got %s (%v)\nwant %s", c[0], got, err, c[1])
		}
	}
}

func onEachRelease(t *testing.T, test func(t *testing.T, f *fixture)) {
	plugintest.OnEachRelease(t, archive, func(t *testing.T, p *plugintest.Project) { test(t, newFixture(t, p)) })
}
