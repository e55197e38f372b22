package inventory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fleetpipe/fleetpipe/pkg/inventory"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// This goes from an inventory to results, as these programs do:
//
//	inv-parse -i testdata/hosts.ini | payload-build -m raw -a 'echo {{ url }}' | remote-exec
func Example() {
	inv, err := inventory.Load(inventory.Options{Sources: []string{"testdata/hosts.ini"}})
	check(err)
	stream, err := vars.Open(inv.All(), vars.Options{})
	check(err)

	builder, err := payload.NewBuilder(payload.Options{})
	check(err)
	task, err := builder.Prepare(payload.Call{Module: "raw", Args: value.Trusted("echo {{ url }}", "", 0)})
	check(err)
	stage := &payload.Stage{Task: task, Hosts: stream}
	var jobs []*record.Record
	for host, err := range stream.All() {
		check(err)
		job, err := stage.Convert(host)
		check(err)
		jobs = append(jobs, job)
	}

	runner := remote.NewRunner(remote.Options{})
	defer runner.Close()
	check(remote.Schedule{Forks: 1}.Run(context.Background(), runner, record.Of(jobs...), func(r *record.Record) error {
		_, err := fmt.Print(r.Host, " ", r.Status, " ", value.Field[string](r.Result, "stdout"))
		return err
	}))
	// Output:
	// oak changed http://oak:80
	// elm changed http://elm:8080
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
