package transport

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/plugintest"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

const project = "testdata/project.txtar"

func with(name string, v any) record.Options {
	options, _ := record.Options{}.With(name, v)
	return options
}

func runnerOf(t *testing.T, p *plugintest.Project) Runner {
	r := Runner{Runtime: &plugin.Runtime{}, AnsibleRoot: p.Content.Root, PlaybookDir: p.Dir, Config: p.Config}
	t.Cleanup(r.Runtime.Close)
	return r
}

func TestAConnectionCarriesACommand(t *testing.T) {
	plugintest.OnEachRelease(t, project, func(t *testing.T, p *plugintest.Project) {
		log := filepath.Join(p.Dir, "log")
		t.Setenv("CABIN_LOG", log)
		t.Setenv("CABIN_BERTH", "aft")
		find := new(Catalog).In(p.Bridge)
		cabin, err := find("connection", "cabin", false)
		if err != nil || !slices.Contains(cabin.Variables, "cabin_berth") || !slices.Contains(cabin.Variables, "ansible_remote_tmp") {
			t.Fatalf("got %+v and %v", cabin, err)
		}
		mask, _ := find("become", "mask", false)
		for _, c := range []struct {
			options      record.Options
			become       bool
			stdout, plan string
		}{
			{with("berth", "{{ 7*7 }}"), false, "{{ 7*7 }} ann \n", "put close"},
			{with("ansible_pipelining", true), false, "aft ann \n", "close"},
			{with("ansible_admin_users", "root,nobody"), true, "aft ann nobody\n", "put close"},
		} {
			a := record.Access{
				Connection: record.Connection{Type: cabin.Name, Plugin: cabin.File, User: "ann", Options: c.options},
				Become:     record.Become{Enabled: &c.become, Method: mask.Name, Plugin: mask.File},
			}
			connection, err := runnerOf(t, p).Connect(t.Context(), a, false)
			if err != nil {
				t.Fatal(err)
			}
			run, err := connection.Stage(t.Context(), `echo "$BERTH $GUEST $MASK"; cat >&2; exit 3`, []byte("\x00\xff"))
			if err != nil {
				t.Fatal(err)
			}
			status, stdout, stderr, err := run()
			if err := errors.Join(err, connection.Close(t.Context())); err != nil || status != 3 || string(stdout) != c.stdout || string(stderr) != "\x00\xff" {
				t.Errorf("%+v gave %d, %q, %q and %v", c, status, stdout, stderr, err)
			}
			if calls, _ := os.ReadFile(log); strings.Join(strings.Fields(string(calls)), " ") != c.plan {
				t.Errorf("%+v made the calls %q", c, calls)
			}
			_ = os.Remove(log)
		}
		if left, _ := filepath.Glob(os.Getenv("HOME") + "/.ansible/tmp/ansible-tmp-*"); left != nil {
			t.Errorf("the host is left with %q", left)
		}
	})
}

func TestABecomePluginWordsItsLineAndKnowsItsPrompt(t *testing.T) {
	plugintest.OnEachRelease(t, project, func(t *testing.T, p *plugintest.Project) {
		as := record.Become{Method: "mask", Plugin: p.Dir + "/become_plugins/mask.py", User: "low", Password: "friend", Options: with("mask_user", "high")}
		b, err := runnerOf(t, p).Become(t.Context(), as)
		if err != nil || b.User != "high" || b.Password != "friend" || !slices.Equal(b.Refusals, []string{"The door stays shut"}) {
			t.Fatalf("got %+v and %v", b, err)
		}
		line, isPrompt, err := b.Line("/bin/bash", "id")
		if err != nil || !strings.HasPrefix(line, "MASK=high ") || !strings.Contains(line, "/bin/bash -c 'echo BECOME-SUCCESS-") {
			t.Fatalf("got %q and %v", line, err)
		}
		if !isPrompt("Welcome\nSpeak, high> ") || isPrompt("Password: ") {
			t.Error("it does not go by the plugin's prompt")
		}
	})
}
