package vars_test

import (
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/inventory"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// recordsIn returns the hosts of dir/hosts, after edit has seen each.
func recordsIn(dir string, edit func(*record.Record)) iter.Seq2[*record.Record, error] {
	loaded := must(inventory.Load(inventory.Options{Sources: []string{filepath.Join(dir, "hosts")}, PlaybookDir: dir}))
	return func(yield func(*record.Record, error) bool) {
		for r, err := range loaded.All() {
			if err == nil && edit != nil {
				edit(r)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

func worldOf(dir string, o vars.Options, edit func(*record.Record)) *scope.World {
	o.Fresh = true
	return must(must(vars.Open(recordsIn(dir, edit), o)).World())
}

func expect(t *testing.T, s *vars.Scope, expression, want string) {
	t.Helper()
	if got, err := s.Render(value.Trusted("{{ "+expression+" }}", "", 0)); err != nil || value.Str(got) != want {
		t.Errorf("%s = %s, %v; want %s", expression, value.Str(got), err, want)
	}
}

func TestEachLevelBeatsThoseBelowIt(t *testing.T) {
	levels := []string{"defaults", "inventory", "facts", "play", "file", "task", "included", "registered", "params", "extra", "loop"}
	for top, want := range levels {
		// Each level up to the top defines x as its own name.
		at := func(level int) *value.Dict {
			if level > top {
				return &value.Dict{}
			}
			return value.DictOf("x", levels[level])
		}
		text := func(level int) string { return string(must(value.AppendJSON(nil, at(level)))) }
		layers := func(level int) []*scope.Layer { return []*scope.Layer{{Vars: at(level)}} }
		dir := write(t, t.TempDir(), map[string]string{"hosts": "a", "host_vars/a": text(1), "vars/a.yml": text(4)})
		world := worldOf(dir, vars.Options{ExtraVars: []string{text(9)}}, nil)
		world.SetFacts("a", at(2))
		world.IncludeVars("a", layers(6)[0])
		world.Register("a", at(7), false)
		task := &scope.TaskVars{
			Defaults: layers(0), Play: layers(3), Vars: layers(5), Params: layers(8),
			VarsFiles: []scope.VarsFile{{Names: []any{"absent.yml", value.Trusted("{{ inventory_hostname }}.yml", "", 0)}}},
		}
		expect(t, must(world.Scope("a", task)).With(at(10)), "x", want)
	}
}

func TestFactsNeverSetAccess(t *testing.T) {
	world := worldOf(write(t, t.TempDir(), map[string]string{"hosts": "a ansible_ssh_user=old"}), vars.Options{}, nil)
	world.SetFacts("a", value.DictOf("ansible_host", "elsewhere", "ansible_user", "root", "ansible_user_id", "me"))
	s := must(world.Scope("a", nil))
	if v, defined, err := s.Setting("ansible_host", "ansible_user"); defined || err != nil {
		t.Errorf("a fact or a default gave the setting %v, %v", v, err)
	}
	expect(t, s, "[ansible_host, ansible_user, ansible_user_id, hostvars.a.ansible_host is defined]", "['a', 'old', 'me', False]")
	expect(t, s.WithAccess(record.Access{Connection: record.Connection{Port: 2222}}), "ansible_port", "2222")

	world.Register("a", value.DictOf("ansible_host", "moved"), false)
	if v, _, _ := must(world.Scope("a", nil)).Setting("ansible_ssh_user", "ansible_host"); v != "moved" {
		t.Errorf("set_fact gave the setting %v", v)
	}
}

func TestChangesToTheInventory(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{
		"hosts": "a edited=no\nb", "group_vars/all": "g: all", "group_vars/new": "g: new", "sub/group_vars/all": "g: sub",
	})
	world := worldOf(dir, vars.Options{}, func(r *record.Record) { r.Define("edited", "yes") })
	must(world.GroupBy("a", "new", nil))
	must(world.AddHost("c:2222", []string{"new"}, value.DictOf("own", 1)))
	const seen = "[g, edited, group_names, groups.new, hostvars.c.own, hostvars.c.ansible_ssh_port, hostvars.b.edited]"
	expect(t, must(world.Scope("a", nil)), seen, "['new', 'yes', ['new'], ['a', 'c'], 1, 2222, 'yes']")
	expect(t, must(world.Scope("stranger", nil)), "[inventory_hostname, g]", "['stranger', 'all']")

	write(t, dir, map[string]string{"hosts": "a edited=no\nb\nd"})
	if err := world.Refresh(); err != nil {
		t.Fatal(err)
	}
	if got := value.Str(value.ListOf(must(world.Match("new,d,localhost")))); got != "['a', 'c', 'd', 'localhost']" {
		t.Errorf("after a refresh the hosts are %s", got)
	}
	expect(t, must(world.Scope("b", &scope.TaskVars{Dir: filepath.Join(dir, "sub")})), "[edited, playbook_dir | basename]", "['yes', 'sub']")
}

func TestHostsLearnAtOnce(t *testing.T) {
	world := worldOf(write(t, t.TempDir(), map[string]string{"hosts": "h[1:8]"}), vars.Options{}, nil)
	var hosts sync.WaitGroup
	for _, host := range must(world.Match("all")) {
		hosts.Go(func() {
			for n := range 20 {
				world.Register(host, value.DictOf("n", n), false)
				world.SetFacts(host, value.DictOf("ansible_n", n))
				must(world.GroupBy(host, "g"+strconv.Itoa(n), nil))
				expect(t, must(world.Scope(host, nil)), "hostvars[inventory_hostname].n + ansible_facts.n", strconv.Itoa(2*n))
			}
		})
	}
	hosts.Wait()
	expect(t, must(world.Scope("", nil)), "groups.g19 | map('extract', hostvars, 'n') | sum", "152")
}

func TestARewrittenFileIsReadAgain(t *testing.T) {
	dir, files := t.TempDir(), scope.NewFiles(nil, nil, nil)
	for n := range 3 {
		write(t, dir, map[string]string{"f.yml": "n: " + strconv.Itoa(n)})
		if got := value.Field[int](must(files.Vars(filepath.Join(dir, "f.yml"))).Vars, "n"); got != n {
			t.Errorf("n = %d, want %d", got, n)
		}
	}
}

func TestFlagsRenewWhatAssumedNone(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"hosts": "a", "group_vars/all": `who: "{{ ansible_user | default('root') }}"`})
	first := must(vars.Open(recordsIn(dir, nil), vars.Options{}))
	resolved := func(yield func(*record.Record, error) bool) {
		for r := range first.All() {
			must(first.Resolve(r, vars.Listing{}))
			yield(r, nil)
		}
	}
	second := must(vars.Open(resolved, vars.Options{Access: record.Access{Connection: record.Connection{User: "bob"}}}))
	next, stop := iter.Pull2(second.All())
	defer stop()
	r, _, _ := next()
	err := second.Using(r, func(s *vars.Scope) error {
		expect(t, s, "who", "bob")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkResolve(b *testing.B) {
	dir := write(b, b.TempDir(), map[string]string{"hosts": "[web]\nh[1:1000] port=80", "group_vars/all": `
url: "http://{{ inventory_hostname }}:{{ port }}"
peers: "{{ groups.web[:3] | map('extract', hostvars, 'url') | join(',') }}"
size: "{{ groups.web | length }}"`})
	for b.Loop() {
		stream := must(vars.Open(recordsIn(dir, nil), vars.Options{}))
		for r := range stream.All() {
			must(stream.Resolve(r, vars.Listing{}))
		}
	}
}
