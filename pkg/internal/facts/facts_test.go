package facts

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestFilesHaveTheirReleasesNameAndFormat(t *testing.T) {
	facts := value.DictOf("b", "é", "a", 1.0)
	for _, c := range []struct {
		isOld      bool
		name, text string
	}{
		{true, "p_h", "{\n    \"a\": 1.0,\n    \"b\": \"\\u00e9\"\n}"},
		{false, "p_s1_h", `{"__payload__": "{\"b\": \"\\u00e9\", \"a\": 1.0}"}`},
	} {
		f := &jsonFiles{dir: t.TempDir(), prefix: "p_", isOld: c.isOld}
		if err := f.Set("h", facts); err != nil {
			t.Fatal(err)
		}
		if text, err := os.ReadFile(filepath.Join(f.dir, c.name)); string(text) != c.text {
			t.Errorf("%s holds %s (%v), want %s", c.name, text, err, c.text)
		}
		if got, err := f.Get("h"); !value.Equal(got, facts) {
			t.Errorf("%s gave %s and %v", c.name, value.Repr(got), err)
		}
	}
}

func TestAHostCannotPlantAnsiblesTypesOrLeaveTheDirectory(t *testing.T) {
	var said strings.Builder
	top := t.TempDir()
	cache := &Cache{store: &jsonFiles{dir: filepath.Join(top, "cache"), isOld: true}, log: slog.New(slog.NewTextHandler(&said, nil))}

	cache.Set("../out", value.DictOf("a", 1))
	if written, _ := os.ReadDir(top); len(written) > 0 || !strings.Contains(said.String(), "../out are not cached") {
		t.Errorf("wrote %v, and said %s", written, &said)
	}

	cache.Set("h", value.DictOf("kept", 1, "planted", value.NewList(value.DictOf(typeKey, "_AnsibleTaggedStr", "value", "{{ 1 }}"))))
	if got, err := cache.Get("h"); !value.Equal(got, value.DictOf("kept", 1)) || !strings.Contains(said.String(), "planted") {
		t.Errorf("got %s and %v, and said %s", value.Repr(got), err, &said)
	}
}
