package runcli

import (
	"context"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// diffWatcher notes whether any job asks for a diff, which the display cannot tell from the results.
type diffWatcher struct {
	remote.Executor
	wantsDiff *atomic.Bool
}

func (w diffWatcher) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	if job.Diff {
		w.wantsDiff.Store(true)
	}
	return w.Executor.Run(ctx, host, job)
}
