package hostdb

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func sample() *Inventory {
	return FromRecords([]*record.Record{
		{Host: "loner"},
		{Host: "w1", Groups: []string{"web"}},
		{Host: "w2", Groups: []string{"web", "stage"}},
		{Host: "d.x", Groups: []string{"db", "stage"}},
	})
}

var selections = map[string]string{
	"all": "[loner w1 w2 d.x] []", "db:web": "[d.x w1 w2] []", "!w1:&web": "[w2] []", "web[-1],ghost": "[w2] [ghost]",
	"all[1:2]": "[w1 w2] []", "all[2:]": "[w2 d.x] []", "web[9]": "[] []", "*.x": "[d.x] []", `~w\d`: "[w1 w2] []",
	"localhost": "[localhost] []", "": "[] []", "web[99999999999999999999]": "[] []",
}

func TestMatch(t *testing.T) {
	for pattern, want := range selections {
		hosts, unknown, err := sample().Match(pattern)
		if got := fmt.Sprint(hosts, unknown); err != nil || got != want {
			t.Errorf("%q: got %s, %v, want %s", pattern, got, err, want)
		}
	}
}

// A pattern selects no host twice, and an exclusion always wins.
func FuzzMatch(f *testing.F) {
	for pattern := range selections {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		inv := sample()
		hosts, _, _ := inv.Match(pattern, "!w1")
		if len(each.Set(hosts)) != len(hosts) || slices.Contains(hosts, inv.Host("w1")) {
			t.Errorf("got %v", hosts)
		}
	})
}

func TestAddHostAndGroupBy(t *testing.T) {
	inv := sample()
	inv.Groups() // so that a stale answer would show
	for _, want := range []bool{true, false} {
		added, err := inv.AddHost("new:2222", []string{"db", "fresh"}, value.DictOf("a", 1))
		grouped, otherErr := inv.GroupBy("loner", "os_x", []string{"web"})
		if added != want || grouped != want || err != nil || otherErr != nil {
			t.Errorf("got %t, %t, %v, %v, want %t", added, grouped, err, otherErr, want)
		}
	}
	const groups = "{'all': ['new', 'w1', 'w2', 'd.x', 'loner'], 'ungrouped': [], 'web': ['w1', 'w2', 'loner'], " +
		"'stage': ['w2', 'd.x'], 'db': ['d.x', 'new'], 'fresh': ['new'], 'os_x': ['loner']}"
	if got := value.Repr(inv.Groups()); got != groups {
		t.Errorf("got %s", got)
	}
	if vars, _ := inv.Vars(inv.Host("new")); value.Repr(vars) != "{'a': 1, 'ansible_ssh_port': 2222}" {
		t.Errorf("got %s", value.Repr(vars))
	}
	if _, err := inv.GroupBy("w1", "web", []string{"os_x"}); fmt.Sprint(err) != "the groups form a cycle: web > os_x > web" {
		t.Errorf("got %v", err)
	}
}

func TestChangesBesideReaders(t *testing.T) {
	inv := sample()
	var running sync.WaitGroup
	for i := range 8 {
		running.Go(func() {
			name := fmt.Sprint("h", i)
			if _, err := inv.AddHost(name, []string{"web"}, nil); err != nil {
				t.Error(err)
			}
			if got := inv.GroupNames(inv.Host(name)); !slices.Equal(got, []string{"web"}) || inv.Groups().Len() != 5 {
				t.Errorf("%s is in %q", name, got)
			}
		})
	}
	running.Wait()
}

func TestFromRecordsPrefersAnEdit(t *testing.T) {
	template := &value.Template{Source: "{{ a }}"}
	inv := FromRecords([]*record.Record{{
		Host: "h", Secret: []string{"rendered"},
		Vars:      value.DictOf("rendered", 1, "exact", value.NewList(1), "edited", value.NewList(2)),
		Templates: value.DictOf("rendered", template, "lazy", template, "exact", value.Tuple{1}, "edited", value.Tuple{1}),
	}})
	vars, _ := inv.Vars(inv.Host("h"))
	secret, _ := inv.Secret(inv.Host("h"))
	if got := fmt.Sprint(value.Repr(vars), secret); got != "{'rendered': 1, 'exact': (1,), 'edited': [2], 'lazy': '{{ a }}'}[rendered]" {
		t.Errorf("got %s", got)
	}
}

func TestASecretStaysWhileAnyPartOfItDoes(t *testing.T) {
	layers := []*Layer{
		{Vars: value.DictOf("kept", 1, "replaced", 1, "dict", value.DictOf("a", 1)), Vaulted: true},
		{Vars: value.DictOf("replaced", 2, "dict", value.DictOf("b", 2))},
	}
	if got := fmt.Sprint(secretNames(layers, false), secretNames(layers, true)); got != "[kept] [kept dict]" {
		t.Errorf("got %s", got)
	}
}
