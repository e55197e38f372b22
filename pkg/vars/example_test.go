package vars_test

import (
	"fmt"
	"log"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

func Example() {
	web := &record.Record{Host: "web1"}
	web.Define("port", 80)
	web.Define("url", value.Trusted("http://{{ inventory_hostname }}:{{ port }}", "", 0))
	input := func(yield func(*record.Record, error) bool) { yield(web, nil) }

	stream, err := vars.Open(input, vars.Options{ExtraVars: []string{"port=8080"}})
	if err != nil {
		log.Fatal(err)
	}
	for host, err := range stream.All() {
		if err == nil {
			_, err = stream.Resolve(host, vars.Listing{})
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(value.Field[string](host.Vars, "url"))
	}
	// Output: http://web1:8080
}
