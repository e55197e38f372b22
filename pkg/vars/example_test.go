package vars_test

import (
	"fmt"
	"log"

	"github.com/fleetpipe/fleetpipe/pkg/inventory"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

func Example() {
	inv, err := inventory.Load(inventory.Options{Sources: []string{"web1,web2"}})
	if err != nil {
		log.Fatal(err)
	}
	stream, err := vars.Open(inv.All(), vars.Options{ExtraVars: []string{`{"port": "{{ 8000 + groups.all | length }}"}`}})
	if err != nil {
		log.Fatal(err)
	}
	for host, err := range stream.All() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(stream.Get(host, "port"))
		fmt.Println(stream.RenderString(host, "http://{{ inventory_hostname }}:{{ port }}"))
	}
	// Output:
	// 8002 true <nil>
	// http://web1:8002 <nil>
	// 8002 true <nil>
	// http://web2:8002 <nil>
}

func ExampleStream_Resolve() {
	web := &record.Record{Host: "web1"}
	web.Define("port", 80)
	web.Define("url", value.Trusted("http://{{ inventory_hostname }}:{{ port }}", "", 0))

	stream, err := vars.Open(record.Of(web), vars.Options{ExtraVars: []string{"port=8080"}})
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
