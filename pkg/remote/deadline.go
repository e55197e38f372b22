package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// timedOut is the error of a job that ran past its timeout, in seconds.
type timedOut float64

func (t timedOut) Error() string {
	return fmt.Sprintf(phrase.TimedOut, float64(t))
}

func withDeadline(ctx context.Context, job *record.Job) (context.Context, context.CancelFunc) {
	if job.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, duration(job.Timeout), timedOut(job.Timeout))
}

// withStartLimit bounds a login's start-up files, become, and Python's start.
func withStartLimit(ctx context.Context, job *record.Job) (context.Context, context.CancelFunc) {
	limit := max(time.Minute, duration(job.Connection.Timeout))
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer for %v", limit))
}

func duration(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 3600 // and far from an overflow
	return time.Duration(min(seconds, century) * float64(time.Second))
}
