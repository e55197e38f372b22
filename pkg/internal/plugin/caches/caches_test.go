package caches

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/plugintest"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestAPluginKeepsFactsAndFailsOneCallAtATime(t *testing.T) {
	plugintest.OnEachRelease(t, "testdata/project.txtar", func(t *testing.T, p *plugintest.Project) {
		cache := &Plugin{Bridge: p.Bridge, Name: "moody"}
		facts := value.DictOf("motd", "{{ 7 * 7 }}", "load", value.NewList(1.0, 2))
		holds := func(want *value.Dict) {
			t.Helper()
			if got, err := cache.Get("h"); err != nil || (got == nil) != (want == nil) || value.Repr(got) != value.Repr(want) {
				t.Errorf("got %s and %v, want %s", value.Repr(got), err, value.Repr(want))
			}
		}
		fails := func(host, want string) {
			t.Helper()
			if _, err := cache.Get(host); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gave %v, want %q", host, err, want)
			}
		}

		fails("dies", "status 3")
		holds(nil)
		if err := cache.Set("h", facts); err != nil {
			t.Fatal(err)
		}
		fails("raises", "moody.py:11")
		fails("lists", "not a dict")
		holds(facts)
		for range 2 {
			if err := cache.Delete("h"); err != nil {
				t.Error(err)
			}
		}
		holds(nil)
	})
}
