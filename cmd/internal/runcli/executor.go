package runcli

import (
	"context"

	"github.com/fleetpipe/fleetpipe/cmd/internal/display"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// tracked tells the display which hosts are at work, which events do not: a task starts for all its hosts at once.
type tracked struct {
	remote.Executor
	display *display.Display
}

func (t tracked) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	defer t.display.Running(host)()
	return t.Executor.Run(ctx, host, job)
}
