package jmespath_test

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jmespath"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const data = `{"hosts": [{"name": "b", "port": 22, "tags": ["x", "y"]}, {"name": "a", "port": 80.0, "tags": []}, {"name": "c"}],
"order": {"z": 1, "a": 2}, "big": 123456789012345678901234567890, "nested": [[1, 2], [3, [4]]], "a-b": true}`

func search(t *testing.T, query string) (any, error) {
	t.Helper()
	parsed, err := value.ParseJSON(data)
	if err != nil {
		t.Fatal(err)
	}
	return jmespath.Search(jinja.NewEngine(jinja.Options{}).NewSession(jinja.SessionOptions{}), query, parsed)
}

// The answers are those of Python's jmespath library.
func TestSearch(t *testing.T) {
	for query, want := range map[string]string{
		"hosts[0].name":                        "'b'",
		"hosts[-1].port":                       "None",
		"hosts[*].port":                        "[22, 80.0]",
		"hosts[].tags[]":                       "['x', 'y']",
		"hosts[::-1].name":                     "['c', 'a', 'b']",
		"hosts[1:].name | [0]":                 "'a'",
		"hosts[?port > `22`].name":             "['a']",
		"hosts[?name == 'a' || !port].name":    "['a', 'c']",
		"hosts[?tags && port].name":            "['b']",
		"hosts[:2].{z: name, a: port}":         "[{'z': 'b', 'a': 22}, {'z': 'a', 'a': 80.0}]",
		"hosts[0].[name, missing]":             "['b', None]",
		"order.*":                              "[1, 2]",
		"keys(order)":                          "['z', 'a']",
		"merge(order, `{\"b\": 3, \"z\": 0}`)": "{'z': 0, 'a': 2, 'b': 3}",
		"big":                                  "123456789012345678901234567890",
		"\"a-b\"":                              "True",
		"nested[]":                             "[1, 2, 3, [4]]",
		"missing.deeper":                       "None",
		"sort_by(hosts, &name)[].name":         "['a', 'b', 'c']",
		"max_by(hosts[:2], &port).name":        "'a'",
		"map(&port, hosts)":                    "[22, 80.0, None]",
		"sum(hosts[].port)":                    "102.0",
		"avg(nested[0])":                       "1.5",
		"join('-', hosts[].name)":              "'b-a-c'",
		"contains(hosts[0].tags, 'y')":         "True",
		"length(order)":                        "2",
		"not_null(missing, big)":               "123456789012345678901234567890",
		"to_string(order)":                     "'{\"z\":1,\"a\":2}'",
		"to_number('1.0')":                     "1.0",
		"type(hosts)":                          "'array'",
	} {
		if got, err := search(t, query); err != nil || value.Repr(got) != want {
			t.Errorf("%s = %s (%v), want %s", query, value.Repr(got), err, want)
		}
	}
}

func TestBadQueriesFail(t *testing.T) {
	for _, query := range []string{"", "hosts[", "hosts.", "a b", "nope(@)", "length(big)", "abs()", "sort(hosts)", "nested[::0]", "'open"} {
		if got, err := search(t, query); err == nil {
			t.Errorf("%q gives %s", query, value.Repr(got))
		}
	}
}
