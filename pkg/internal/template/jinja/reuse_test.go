package jinja_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const costly = "{% for i in range(200) %}{% endfor %}"

// countingEngine has the filters count and count_volatile, which tell how often they have run.
func countingEngine() *jinja.Engine {
	runs := 0
	count := func(*jinja.Call, any) (any, error) {
		runs++
		return runs, nil
	}
	return jinja.NewEngine(jinja.Options{Reuse: true, Library: jinja.Library{Filters: map[string]*jinja.Function{
		"count":            {Run: count, Pure: true},
		"count_undeclared": {Run: count},
		"count_volatile": {Pure: true, Run: func(c *jinja.Call, in any) (any, error) {
			c.MarkVolatile()
			return count(c, in)
		}},
	}}})
}

func TestWhenAResultIsReused(t *testing.T) {
	for _, test := range []struct {
		name, filter, first, second, want string
	}{
		{"equal definitions", "count", "{a: [1], z: 1}", "{a: [1], z: 2}", "1"},
		{"volatile", "count_volatile", "a: 1", "a: 1", "2"},
		{"not declared pure", "count_undeclared", "a: 1", "a: 1", "2"},
		{"another type", "count", "a: 1", "a: 1.0", "2"},
		{"another key order", "count", "a: {x: 1, z: 2}", "a: {z: 2, x: 1}", "2"},
		{"an indirect difference", "count", "{a: ['{{ b }}'], b: 1}", "{a: ['{{ b }}'], b: 2}", "2"},
		{"a global that is hidden", "count", "a: '{{ omit }}'", "{a: '{{ omit }}', omit: 1}", "2"},
	} {
		engine, got := countingEngine(), ""
		for _, text := range []string{test.first, test.second} {
			vars := definitions(t, text)
			vars.Set("out", template(costly+"{{ a | "+test.filter+" }}"))
			got = mustGet(t, bind(engine, vars), "out")
		}
		if got != test.want {
			t.Errorf("%s: the filter ran %s times, want %s", test.name, got, test.want)
		}
	}
}

func TestACostlyFailureIsReusedInItsOwnPlace(t *testing.T) {
	for _, fault := range []string{"nope", "'x' * 10**12"} {
		engine := countingEngine()
		source := "'" + costly + "{{ 0 | count }}{{ " + strings.ReplaceAll(fault, "'", "''") + " if bad else 0 }}'"
		for _, host := range []struct{ vars, want string }{
			{"bad: true\nout: " + source, "vars.yml:2: "},
			{"bad: true\nout: " + source, "vars.yml:2: "},
			{"bad: true\n\nout: " + source, "vars.yml:3: "},
			{"bad: false\nout: " + source, "30"}, // the second host ran nothing
		} {
			result, err := bind(engine, definitions(t, host.vars)).Get("out")
			if err != nil {
				result.Value = err.Error()
			}
			if got := value.Str(result.Value); !strings.HasPrefix(got, host.want) {
				t.Errorf("%q: got %s, want %s", host.vars, got, host.want)
			}
		}
	}
}

func TestATemplateInAVaultDoesNotMakeItsTwinSecret(t *testing.T) {
	engine := countingEngine()
	for _, vaulted := range []bool{true, false} {
		scope := &testScope{map[string]jinja.Variable{"out": {Value: template(costly), Secret: vaulted}}}
		if result, err := engine.NewSession(jinja.SessionOptions{}).Bind(scope).Get("out"); err != nil || result.Secret != vaulted {
			t.Errorf("vaulted is %t, but secret is %t (%v)", vaulted, result.Secret, err)
		}
	}
}

// randomHost has variables that refer to later ones, in only a few ways, so that hosts often agree.
func randomHost(random *rand.Rand) *value.Dict {
	const size = 6
	vars := value.DictOf(fmt.Sprint("v", size), value.NewList(random.IntN(3)))
	for i := range size {
		shape := []string{
			"{{ NEXT + [1] }}", "{% set _ = NEXT.append(2) %}{{ NEXT }}", "{{ NEXT if flag else [0] }}", "{{ extra | default(NEXT) }}",
		}[(i+random.IntN(2))%4]
		vars.Set(fmt.Sprint("v", i), template(costly+strings.ReplaceAll(shape, "NEXT", fmt.Sprint("v", i+1))))
	}
	vars.Set("flag", random.IntN(4) > 0)
	if random.IntN(4) == 0 {
		vars.Set("extra", value.NewList(template("{{ flag }}")))
	}
	return vars
}

func TestReuseChangesNoAnswer(t *testing.T) {
	reusing, plain := newEngine(), jinja.NewEngine(jinja.Options{Library: filters.Library()})
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			session := reusing.NewSession(jinja.SessionOptions{})
			for range 100 {
				host := randomHost(random)
				shared, alone := session.Bind(jinja.DictScope(host)), bind(plain, host)
				for _, i := range random.Perm(6) {
					got, gotErr := shared.Get(fmt.Sprint("v", i))
					want, wantErr := alone.Get(fmt.Sprint("v", i))
					if gotErr != nil || wantErr != nil || value.Repr(got.Value) != value.Repr(want.Value) {
						t.Errorf("v%d of %s: got %v %v, want %v %v", i, value.Repr(host), got, gotErr, want, wantErr)
					}
				}
				shared.Release()
			}
		})
	}
	workers.Wait()
}

func BenchmarkHost(b *testing.B) {
	vars := definitions(b, `
name: web1.eu.example.test
port: 8000
tls: true
users: [{name: ana, admin: true}, {name: bo, admin: false}]
short: "{{ name.split('.')[0] }}"
url: "{{ 'https' if tls | bool else 'http' }}://{{ short }}:{{ port + 80 }}"
admins: "{{ users | selectattr('admin') | map(attribute='name') | list }}"
labels: {app: "{{ short | upper }}", tier: "{{ tier | default('prod') }}"}
hosts: "{% for user in users %}{{ loop.index }} {{ user.name }}\n{% endfor %}"
`)
	session, names := newEngine().NewSession(jinja.SessionOptions{}), vars.Names()
	b.ReportAllocs()
	for b.Loop() {
		host := session.Bind(jinja.DictScope(vars))
		for _, name := range names {
			if _, err := host.Get(name); err != nil {
				b.Fatal(err)
			}
		}
	}
}
