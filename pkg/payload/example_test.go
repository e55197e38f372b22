package payload_test

import (
	"fmt"
	"log"

	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

func Example() {
	host := &record.Record{Host: "web1", Vars: value.DictOf("ansible_port", 2222)}
	stream, err := vars.Open(func(yield func(*record.Record, error) bool) { yield(host, nil) }, vars.Options{})
	if err != nil {
		log.Fatal(err)
	}
	builder, err := payload.NewBuilder(payload.Options{})
	if err != nil {
		log.Fatal(err)
	}
	task, err := builder.Prepare(payload.Call{Module: "raw", Args: &value.Template{Source: "echo {{ inventory_hostname }}"}})
	if err != nil {
		log.Fatal(err)
	}
	err = stream.Using(host, func(scope *vars.Scope) error {
		job, _, err := task.Build(payload.Run{Scope: scope})
		if err == nil {
			fmt.Println(job.Shell.Command, "on port", job.Connection.Port)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: echo web1 on port 2222
}
