package ansiblecfg_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
)

func Example() {
	config, _ := ansiblecfg.Load(ansiblecfg.Options{NoFile: true, LookupEnv: environment("ANSIBLE_FORKS", "20")})
	forks := ansiblecfg.Defaults("forks", "ANSIBLE_FORKS", "5")
	fmt.Println(config.Int(forks))
	fmt.Println(config.Lookup(forks))
	// Output:
	// 20 <nil>
	// 20 ANSIBLE_FORKS true
}

func environment(pairs ...string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1], true
		}
		return "", false
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string, env ...string) (*ansiblecfg.Config, error) {
	t.Helper()
	return ansiblecfg.Load(ansiblecfg.Options{Path: write(t, filepath.Join(t.TempDir(), "ansible.cfg"), text), LookupEnv: environment(env...)})
}

var key = ansiblecfg.Defaults("key", "KEY", "fallback")

func TestSyntax(t *testing.T) {
	for text, want := range map[string]string{
		"[defaults]\nkey = a ; note":               "a",
		"[defaults]\nkey = a;b # c":                "a;b # c",
		"[defaults]\nKEY: 'a=b'":                   "a=b",
		"[defaults]\nkey = 'a\\'":                  `'a\'`,
		"[defaults]\nkey = a\n  b\n# c\nother = 1": "a\nb",
		"\ufeff[defaults]\r\nkey = a\r\n":          "a",
		"[defaults]\rkey = a\r":                    "a",
		"[DEFAULT]\nkey = a\n[defaults]":           "a",
		"[DEFAULT]\nkey = a":                       "fallback",
		"[other]\nkey = a":                         "fallback",
		"key = a":                                  ":1: a setting comes before any section",
		"[defaults]\nkey":                          ":2: want key = value or a [section]",
		"[defaults]\nkey = a\nKey = b":             ":3: key is already set on line 2",
		"[a]\n[a]":                                 ":2: section [a] appears twice",
	} {
		config, err := load(t, text)
		got := config.String(key)
		if err != nil {
			_, got, _ = strings.Cut(err.Error(), "ansible.cfg")
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestBool(t *testing.T) {
	for text, want := range map[string]string{"Yes": "true", "0": "false", "False # why": "false", "True # why": "error", "maybe": "error"} {
		config, _ := load(t, "[defaults]\nkey = "+text)
		on, err := config.Bool(key)
		got := fmt.Sprint(on)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestPathsStartAtTheFile(t *testing.T) {
	config, err := load(t, "[defaults]\nkey = a:~/b:/$STAGE/$UNSET", "HOME", "/home/x", "STAGE", "prod")
	want := []string{filepath.Join(filepath.Dir(config.File()), "a"), "/home/x/b", "/prod/$UNSET"}
	if got := config.Paths(key, ":"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestDiscovery(t *testing.T) {
	named, here, home := t.TempDir(), t.TempDir(), t.TempDir()
	write(t, filepath.Join(named, "ansible.cfg"), "[defaults]\nkey = named")
	write(t, filepath.Join(here, "ansible.cfg"), "[defaults]\nkey = here")
	write(t, filepath.Join(home, ".ansible.cfg"), "[defaults]\nkey = home")
	t.Chdir(here)
	for _, c := range []struct {
		env, want string
		mode      os.FileMode
		warns     bool
	}{
		{named, "named", 0o755, false},
		{"missing.cfg", "here", 0o755, false},
		{"", "home", 0o777, true},
		{here, "here", 0o777, false},
	} {
		if err := os.Chmod(here, c.mode); err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		config, err := ansiblecfg.Load(ansiblecfg.Options{
			LookupEnv: environment("HOME", home, "ANSIBLE_CONFIG", c.env), Log: slog.New(slog.NewTextHandler(&log, nil)),
		})
		if got := config.String(key); err != nil || got != c.want || c.warns != (log.Len() > 0) {
			t.Errorf("%+v: got %q, %v, log %q", c, got, err, &log)
		}
	}
}
