package remote

import (
	"cmp"
	"context"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Settings fill in what jobs leave open.
type Settings struct {
	// Flags rank below a job's own Access, and above its Defaults.
	Flags record.Access
	// Defaults rank below a job's Defaults, and above what Config says in general.
	Defaults record.Access
	// Config gives Ansible's connection and become settings. It may be nil.
	Config *ansiblecfg.Config
	// Timeout, in seconds, is for the jobs that have none.
	Timeout float64
}

// WithSettings returns an Executor that completes each job from settings, and has executor run it.
func WithSettings(executor Executor, settings Settings) (Executor, error) {
	runner, err := access.NewRunner(settings.Flags, settings.Defaults, settings.Config)
	if err != nil {
		return nil, err
	}
	return &wrapped{executor, func(ctx context.Context, host string, job *record.Job) record.Outcome {
		complete := *job
		complete.Access, complete.Defaults = access.Resolve(job, runner), record.Access{}
		complete.Timeout = cmp.Or(job.Timeout, settings.Timeout)
		return executor.Run(ctx, host, &complete)
	}}, nil
}
