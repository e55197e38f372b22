package scope_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newWorld returns a world of the hosts a and b, whose vault password is "pw".
func newWorld(t *testing.T, hashBehaviour string) *scope.World {
	t.Helper()
	config := must(ansiblecfg.Load(ansiblecfg.Options{NoFile: true, LookupEnv: func(name string) (string, bool) {
		return hashBehaviour, name == "ANSIBLE_HASH_BEHAVIOUR"
	}}))
	w := must(scope.NewWorld(scope.Options{Files: scope.NewFiles(config, vault.KeyringOf("pw"), nil), PlaybookDir: t.TempDir()}))
	records := []*record.Record{{Host: "a"}, {Host: "b"}}
	for _, r := range records {
		scope.NoteRecord(w, r)
	}
	if err := scope.SetHosts(w, records); err != nil {
		t.Fatal(err)
	}
	return w
}

func template(expression string) any { return value.Trusted("{{ "+expression+" }}", "", 0) }

func expect(t *testing.T, s *scope.Scope, expression, want string) {
	t.Helper()
	if got, err := s.Render(template(expression)); err != nil || value.Str(got) != want {
		t.Errorf("%s = %s, %v; want %s", expression, value.Str(got), err, want)
	}
}

func TestRegisteredValuesActAsOneDict(t *testing.T) {
	w, random := newWorld(t, "merge"), rand.New(rand.NewPCG(1, 2))
	want, secret := &value.Dict{}, map[string]bool{}
	for step := range 300 {
		name, before := fmt.Sprint("r", random.IntN(60)), must(w.Scope("a", nil))
		old, _ := want.Get(name)
		secret[name] = random.IntN(2) == 0
		result := value.DictOf(fmt.Sprint("step", step), step)
		want.Set(name, result)
		w.Register("a", value.DictOf(name, result), secret[name])
		if got, _, _ := before.Get(name); !value.Equal(got, old) {
			t.Fatalf("an earlier scope now has %s = %v", name, got)
		}
		for name, v := range want.All() {
			s := must(w.Scope("a", nil))
			if got, _, err := s.Get(name); !value.Equal(got, v) || s.UsedSecret() != secret[name] {
				t.Fatalf("after step %d, %s = %s, secret: %t (%v)", step, name, value.Repr(got), s.UsedSecret(), err)
			}
		}
	}
	if got := slices.DeleteFunc(must(w.Scope("a", nil)).Names(), func(name string) bool { return !want.Has(name) }); !slices.Equal(got, want.Names()) {
		t.Errorf("the names are %v, want %v", got, want.Names())
	}
}

func TestCompactChangesNoVariable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	layers := []*scope.Layer{nil}
	for i := range 600 {
		var v any = value.DictOf(fmt.Sprint(i), i, "deep", value.DictOf(fmt.Sprint(i), i))
		switch random.IntN(16) {
		case 0:
			v = i
		case 1:
			v = value.DictOf("deep", i)
		}
		layers = append(layers, &scope.Layer{Vars: value.DictOf(fmt.Sprint("v", random.IntN(100)), v), Secret: random.IntN(2) == 0})
	}
	for behaviour, most := range map[string]int{"replace": 32, "merge": 200} {
		w := newWorld(t, behaviour)
		if n := len(scope.Compact(w, layers)); n > most {
			t.Errorf("%s: %d layers are left", behaviour, n)
		}
		whole := must(w.Scope("a", &scope.TaskVars{Defaults: layers}))
		compact := must(w.Scope("a", &scope.TaskVars{Defaults: scope.Compact(w, layers)}))
		for i := range 100 {
			v := template(fmt.Sprintf("v%d | default(none)", i))
			if got, want := must(compact.Render(v)), must(whole.Render(v)); !value.Equal(got, want) || compact.Secret(v) != whole.Secret(v) {
				t.Errorf("%s: v%d = %s, want %s, with the same secrecy", behaviour, i, value.Repr(got), value.Repr(want))
			}
		}
	}
}

func TestIncludedVariablesFollowHashBehaviour(t *testing.T) {
	for behaviour, want := range map[string]string{"replace": "{'y': 'a'}", "merge": "{'x': 1, 'y': 'a'}"} {
		w := newWorld(t, behaviour)
		w.IncludeVars("a", &scope.Layer{Vars: value.DictOf("d", value.DictOf("x", 1), "e", 1, "f", 2)})
		w.IncludeVars("a", &scope.Layer{Vars: value.DictOf("d", value.DictOf("y", template("inventory_hostname")))})
		expect(t, must(w.Scope("b", nil)), "hostvars.a.d", want)
	}
}

func TestAVaultValueOutlastsSetFactAndLoops(t *testing.T) {
	w, envelope := newWorld(t, "replace"), must(vault.Encrypt([]byte("hidden"), []byte("pw"), ""))
	task := &scope.TaskVars{Play: []*scope.Layer{{Vars: value.DictOf("secret", value.Sealed(envelope))}}}
	s, facts := must(w.Scope("a", task)), &value.Dict{}
	for name, expression := range map[string]string{"moved": "secret", "computed": "secret | trim"} {
		facts.Set(name, must(scope.RenderArgument(s, name, template(expression))))
	}
	w.Register("a", scope.Sealed(s, facts), true)
	s = must(w.Scope("a", task))
	expect(t, s, "[moved, computed, hostvars.a.moved] | map('to_yaml') | map('first') | join", "!h!")

	got, _, _ := s.Get("moved")
	definition, _ := s.Definition("moved")
	setting, _, _ := s.Setting("moved")
	if stored, _ := facts.Get("moved"); got != "hidden" || definition != got || setting != got || stored != got {
		t.Errorf("callers get %#v, %#v, %#v and %#v rather than text", got, definition, setting, stored)
	}

	terms := template("[{'p': secret}, 'other']")
	s.LoopsOver(terms)
	items, _ := value.Items(must(s.Render(terms)))
	expect(t, scope.WithItem(s, value.DictOf("item", items[0], "ansible_loop_var", "item"), true), "item.p is vault_encrypted", "True")
}

func TestOmitIsNoValue(t *testing.T) {
	s := must(newWorld(t, "replace").Scope("a", &scope.TaskVars{Vars: []*scope.Layer{{Vars: value.DictOf("gone", template("omit"))}}}))
	if _, defined, err := s.Get("gone"); defined || err != nil {
		t.Errorf("Get says defined: %t, %v", defined, err)
	}
	if _, err := s.Render(template("gone")); !errors.Is(err, scope.ErrOmitted) {
		t.Errorf("Render gives %v", err)
	}
}

// A play keeps each host's result, with its secrets, until all hosts have run the task.
func TestSecretsKeepNoSessionAlive(t *testing.T) {
	w := newWorld(t, "replace")
	s, session := must(w.Scope("", nil)), w.NewSession()
	s.Use(session)
	expect(t, s, "1 + 1", "2")
	secrets, used := scope.SecretsOf(s), weak.Make(session)
	runtime.GC()
	if used.Value() != nil {
		t.Error("the session is still held")
	}
	runtime.KeepAlive(secrets)
}
