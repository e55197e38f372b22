package jinja_test

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func Example() {
	scope := jinja.DictScope(value.DictOf(
		"base", 8000,
		"ports", &value.Template{Source: "{{ [base + 1, base + 2] }}"},
	))
	vars := jinja.NewEngine(jinja.Options{}).NewSession(jinja.SessionOptions{}).Bind(scope)
	result, err := vars.Get("ports")
	fmt.Println(value.Repr(result.Value), err)
	// Output: [8001, 8002] <nil>
}
