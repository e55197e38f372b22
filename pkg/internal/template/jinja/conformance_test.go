package jinja_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC // as it was when Ansible gave its answers
	os.Exit(m.Run())
}

func readCases(t testing.TB, path string) []*value.Dict {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []*value.Dict
	for line := range strings.Lines(string(data)) {
		parsed, err := value.ParseJSON(line)
		one, ok := parsed.(*value.Dict)
		if !ok {
			t.Fatalf("%s: %v", line, err)
		}
		cases = append(cases, one)
	}
	return cases
}

func TestConformance(t *testing.T) {
	engine := newEngine()
	for _, one := range readCases(t, filepath.Join(testenv.Root(t), "testdata/conformance/templating.jsonl")) {
		t.Run(value.Field[string](one, "id"), func(t *testing.T) {
			setUpCase(t, one)
			text := value.Field[string](one, "vars")
			document, err := yaml11.Decode([]byte(text), "vars.yml", yaml11.Options{})
			if err != nil {
				if value.Field[string](one, "error") != "syntax" {
					t.Fatalf("%s%v", text, err)
				}
				return
			}
			vars, _ := document.Value.(*value.Dict)
			result, err := bind(engine, vars).Get("out")
			checkCase(t, text, one, result, err)
		})
	}
}

func setUpCase(t *testing.T, one *value.Dict) {
	t.Helper()
	for name, text := range value.Field[*value.Dict](one, "env").All() {
		t.Setenv(name, value.Str(text))
	}
	files := value.Field[*value.Dict](one, "files")
	if files.Len() > 0 {
		t.Chdir(t.TempDir())
	}
	for name, text := range files.All() {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(value.Str(text)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func checkCase(t *testing.T, source string, one *value.Dict, result jinja.Result, err error) {
	t.Helper()
	expected, succeeds := one.Get("expect")
	switch class := value.Field[string](one, "error"); {
	case succeeds && err != nil:
		t.Errorf("%s\n got error: %v\nwant %s", source, err, asJSON(t, expected))
	case succeeds:
		if got, want := asJSON(t, result.Value), asJSON(t, expected); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	case err == nil:
		t.Errorf("%s\n got %s\nwant an error of the class %s", source, asJSON(t, result.Value), class)
	case classOf(err) != strings.Replace(class, "type", "other", 1):
		t.Errorf("%s\n got an error of the class %s: %v\nwant %s", source, classOf(err), err, class)
	}
}

// classOf does not tell type errors from others, since in Ansible that line is partly accident.
func classOf(err error) string {
	switch jinja.KindOf(err) {
	case jinja.KindUndefined:
		return "undefined"
	case jinja.KindSyntax:
		return "syntax"
	case jinja.KindRecursion:
		return "recursion"
	default:
		return "other"
	}
}

// The files hold ansible-core 2.20's answers for templates that run beside testdata/project/base.yml.
func TestRecordedAnswers(t *testing.T) {
	t.Chdir("testdata/project")
	base, err := os.ReadFile("base.yml")
	if err != nil {
		t.Fatal(err)
	}
	engine, vars := newEngine(), definitions(t, string(base))
	before := value.Repr(vars)
	for _, name := range []string{"language", "generated", "lookups"} {
		for _, one := range readCases(t, "../"+name+".jsonl") {
			source := value.Field[string](one, "template")
			result, err := bind(engine, vars).Render(value.Trusted(source, "", 0))
			expected, succeeds := one.Get("expect")
			if got, want := asJSON(t, result.Value), asJSON(t, expected); got != want || succeeds != (err == nil) {
				t.Errorf("%s\n got %s, error %v\nwant %s", source, got, err, asJSON(t, one))
			}
		}
	}
	if value.Repr(vars) != before {
		t.Errorf("templates changed their shared definitions to %s", value.Repr(vars))
	}
}
