package sources_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/plugintest"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// shown is JSON in which each template is marked.
func shown(vars *value.Dict) string {
	text, _ := value.AppendJSON(nil, value.MapLeaves(vars, func(leaf any) any {
		if template, ok := leaf.(*value.Template); ok {
			return "template " + template.Source
		}
		return leaf
	}))
	return string(text)
}

func soFar() sources.Inventory {
	return sources.Inventory{
		Groups: []sources.Group{{Name: "old", Priority: 1, Hosts: []string{"earlier"}, Vars: value.DictOf("kept", 1)}},
		Hosts:  []sources.Host{{Name: "earlier", File: "/hosts", Vars: value.DictOf("own", &value.Template{Source: "{{ mine }}"})}},
	}
}

func TestInventoryPlugins(t *testing.T) {
	const want = `all 1 [ungrouped] [] {}
ungrouped 1 [] [] {}
old 5 [] [earlier cow] {}
in_north 1 [] [cow] {}
earlier {}
cow {"ansible_port":2222,"field":"north","tag":"{{ 6 * 7 }}","copied":"template {{ mine }}","motto":"template {{ from_file }}","loud":"NORTH"}
`
	plugintest.OnEachRelease(t, "testdata/project.txtar", func(t *testing.T, p *plugintest.Project) {
		client := sources.NewClient(p.Bridge, nil)
		parse := func(file string) (*sources.Inventory, error) {
			return client.Parse(sources.Source{Plugin: "herd", Path: filepath.Join(p.Dir, file), SoFar: soFar})
		}
		if inventory, err := parse("other.yml"); inventory != nil || err != nil {
			t.Errorf("a file that the plugin declines gives %v, %v", inventory, err)
		}
		if _, err := parse("drop.herd.yml"); err == nil || !strings.Contains(err.Error(), "it removed earlier") {
			t.Errorf("removing a host gives %v", err)
		}
		for _, stage := range []string{"first", "later, without Python"} {
			inventory, err := parse("herd.yml")
			if err != nil {
				t.Fatal(err)
			}
			var got strings.Builder
			for _, g := range inventory.Groups {
				fmt.Fprintln(&got, g.Name, g.Priority, g.Children, g.Hosts, shown(g.Vars))
			}
			for _, h := range inventory.Hosts {
				fmt.Fprintln(&got, h.Name, shown(h.Vars))
			}
			if got.String() != want || inventory.Secret {
				t.Errorf("%s: got\n%swant\n%s", stage, &got, want)
			}
			p.Close()
			client = sources.NewClient(p.Bridge, client.Kept())
		}
	})
}

func TestVarsPlugins(t *testing.T) {
	t.Setenv("ANSIBLE_VARS_ENABLED", "host_group_vars,acme.tools.early")
	plugintest.OnEachRelease(t, "testdata/project.txtar", func(t *testing.T, p *plugintest.Project) {
		for name, text := range map[string]string{"web.yml": "a: '{{ b }}'\nc: 1", "db.yml": plugintest.Seal(t, "c: hidden")} {
			if err := os.WriteFile(filepath.Join(p.Dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		client := sources.NewClient(p.Bridge, nil)
		config, err := ansiblecfg.Load(ansiblecfg.Options{NoFile: true})
		if err != nil {
			t.Fatal(err)
		}
		plugins, err := client.VarsPlugins(config, p.Content.Files(content.Vars))
		var got string
		for _, found := range plugins {
			got += fmt.Sprintln(found.Name, found.IsBuiltin(), found.OnLoad, found.OnDemand)
		}
		if err != nil || got != "ledger false false true\nhost_group_vars true false true\nacme.tools.early false true false\n" {
			t.Fatalf("got %s (%v)", got, err)
		}
		for want, entities := range map[string][]sources.Entity{
			`{"a":"template {{ b }}","c":1} false`:                  {{Name: "web"}},
			`{"a":"template {{ b }}","c":"hidden"} true`:            {{Name: "web"}, {Name: "db"}},
			`{"groups_seen":["web"],"fetched":"{{ 6 * 7 }}"} false`: {{Name: "h", IsHost: true, Groups: []string{"web"}}},
		} {
			vars, secret, err := plugins[0].Vars(p.Dir, entities)
			if got := fmt.Sprint(shown(vars), " ", secret); err != nil || got != want {
				t.Errorf("got %s (%v), want %s", got, err, want)
			}
		}
		if kept := fmt.Sprintf("%s", client.Kept()); !strings.Contains(kept, "groups_seen") || strings.Contains(kept, "hidden") {
			t.Errorf("for later stages it keeps %s", kept)
		}
	})
}
