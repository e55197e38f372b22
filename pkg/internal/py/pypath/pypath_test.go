package pypath_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
)

func TestExpansion(t *testing.T) {
	t.Setenv("HOME", "/home/me/")
	t.Setenv("SET", "$SET")
	for path, want := range map[string]string{
		"~": "/home/me", "~/a": "/home/me/a", "a/~": "a/~", "~no-such-user/a": "~no-such-user/a",
		"$SET/${SET}x": "$SET/$SETx", "$HOME": "/home/me/", "$$HOME": "$/home/me/", "${HOME": "${HOME", "$UNSET ${UNSET} $": "$UNSET ${UNSET} $",
	} {
		if got := pypath.ExpandVars(pypath.ExpandUser(path)); got != want {
			t.Errorf("%q gives %q, want %q", path, got, want)
		}
	}
}

func TestGlob(t *testing.T) {
	t.Chdir(t.TempDir())
	for name := range strings.FieldsSeq("a.txt b.txt .c.txt d/e.txt d/[x .f/g.txt") {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"*.txt": "a.txt b.txt", ".*.txt": ".c.txt", "[!a].txt": "b.txt", "*/*.txt": "d/e.txt", "**/?.txt": "d/e.txt",
		"./d/../a.txt": "./d/../a.txt", "d/[x": "d/[x", "missing/*": "", "": "",
	} {
		if got := strings.Join(slices.Sorted(slices.Values(pypath.Glob(pattern))), " "); got != want {
			t.Errorf("%q gives %q, want %q", pattern, got, want)
		}
	}
}
