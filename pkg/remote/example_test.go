package remote_test

import (
	"context"
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func Example() {
	runner := remote.NewRunner(remote.Options{})
	defer runner.Close()

	job := &record.Job{Shell: &record.Shell{Command: "echo hello"}}
	job.Connection.Type = "local"
	outcome := runner.Run(context.Background(), "localhost", job)
	fmt.Print(outcome.Status, " ", value.Field[string](outcome.Result, "stdout"))
	// Output: changed hello
}
