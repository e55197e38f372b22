package jinja_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/lookups"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

var errWrongPassword = errors.New("wrong password")

// newEngine returns an engine with every plugin. Its sealed values read "sealed:" and the plain text.
func newEngine() *jinja.Engine {
	library := filters.Library()
	library.Lookups = lookups.New(lookups.Options{})
	return jinja.NewEngine(jinja.Options{Library: library, Reuse: true, Decrypt: func(sealed value.Sealed) (string, error) {
		if plain, ok := strings.CutPrefix(string(sealed), "sealed:"); ok {
			return plain, nil
		}
		return "", errWrongPassword
	}})
}

func definitions(t testing.TB, text string) *value.Dict {
	t.Helper()
	parsed, err := yaml11.Parse([]byte(text), "vars.yml", yaml11.Options{})
	if err != nil {
		t.Fatal(err)
	}
	dict, _ := parsed.(*value.Dict)
	return dict.Clone()
}

func bind(engine *jinja.Engine, definitions *value.Dict) *jinja.Vars {
	return engine.NewSession(jinja.SessionOptions{Effects: true}).Bind(jinja.DictScope(definitions))
}

func template(source string) *value.Template { return &value.Template{Source: source} }

func asJSON(t testing.TB, v any) string {
	t.Helper()
	text, err := value.AppendJSON(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// mustGet returns a variable as Python would print it.
func mustGet(t testing.TB, vars *jinja.Vars, name string) string {
	t.Helper()
	result, err := vars.Get(name)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value.Repr(result.Value)
}
