package filters_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC // as when the answers were recorded
	m.Run()
}

// evaluator evaluates expressions among the variables of testdata/vars.yml.
type evaluator struct {
	engine *jinja.Engine
	vars   *value.Dict
}

func newEvaluator(t testing.TB) evaluator {
	t.Helper()
	document, err := yaml11.Load("testdata/vars.yml", yaml11.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return evaluator{jinja.NewEngine(jinja.Options{Library: filters.Library()}), document.Value.(*value.Dict)}
}

// eval puts the expression in a statement, where a backslash in a string is an escape.
func (e evaluator) eval(expression string) (jinja.Result, error) {
	vars := e.engine.NewSession(jinja.SessionOptions{}).Bind(jinja.DictScope(e.vars))
	return vars.Render(&value.Template{Source: "{% set r = " + expression + " %}{{ r }}"})
}

func asJSON(t testing.TB, v any) string {
	t.Helper()
	text, err := value.AppendJSON(nil, v)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// recordedCases reads lines of an expression, " => ", and ansible-core 2.20.3's answer as JSON or "error".
func recordedCases(t testing.TB, file string) (cases [][2]string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		expression, answer, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " => ")
		if !ok {
			t.Fatalf("%s: no answer in %q", file, line)
		}
		cases = append(cases, [2]string{expression, answer})
	}
	return cases
}

func recordedFiles(t testing.TB) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no recorded answers:", err)
	}
	return files
}

func TestAnswersAreAnsibles(t *testing.T) {
	e := newEvaluator(t)
	before := value.Repr(e.vars)
	for _, file := range recordedFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			for _, c := range recordedCases(t, file) {
				result, err := e.eval(c[0])
				got := "error"
				if err == nil {
					got = asJSON(t, result.Value)
				}
				if got != c[1] {
					t.Errorf("%s\n got %s (%v)\nwant %s", c[0], got, err, c[1])
				}
			}
		})
	}
	if value.Repr(e.vars) != before {
		t.Error("a filter changed a variable")
	}
}
