package runcli

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// layered completes each job from the program's settings.
type layered struct {
	remote.Executor
	flags, defaults record.Access
	timeout         cli.Duration
	wantsDiff       *atomic.Bool
}

func (l *layered) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	complete := *job
	complete.Access = job.Or(l.flags).Or(job.Defaults).Or(l.defaults)
	complete.Defaults = record.Access{}
	complete.Timeout = cmp.Or(job.Timeout, time.Duration(l.timeout).Seconds())
	if job.Diff {
		l.wantsDiff.Store(true)
	}
	return l.Executor.Run(ctx, host, &complete)
}
