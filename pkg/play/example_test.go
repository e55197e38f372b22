package play_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fleetpipe/fleetpipe/pkg/play"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func Example() {
	hosts := func(yield func(*record.Record, error) bool) {
		yield(&record.Record{Host: "web1", Vars: value.DictOf("port", 8080)}, nil)
	}
	playbook, err := play.Load(hosts, play.Options{Playbooks: []string{"testdata/site.yml"}})
	if err != nil {
		log.Fatal(err)
	}
	runner := remote.NewRunner(remote.Options{})
	defer runner.Close()
	recaps, err := playbook.Run(context.Background(), play.Runtime{
		Executor: runner,
		Result: func(r *record.Record) error {
			_, err := fmt.Println(r.Host, r.Task, r.Status, value.Field[string](r.Result, "msg"))
			return err
		},
	})
	fmt.Println(recaps[0].OK, recaps[0].Status, err)
	// Output:
	// web1 Announce ok listening on 8080
	// 1 ok <nil>
}
