// Package remote runs jobs on hosts, over SSH or locally. It knows nothing of variables,
// templates or playbooks.
//
// A [Runner] turns one job into one outcome. It keeps connections, and the Python
// interpreters behind them, in a [Pool]. A [Schedule] feeds a stream of job records to an
// [Executor], many hosts at a time and each host's jobs in order.
//
// A job that may have started is never sent again. If its answer is lost, its result says so,
// and has "outcome_unknown" set.
package remote

import (
	"context"
	"log/slog"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Executor runs jobs. Its methods are safe for concurrent use.
type Executor interface {
	// Run waits for a job, and returns what Ansible would register, even under no_log. It ignores
	// the job's Defaults. Cancelling ctx ends the job's processes on the host.
	Run(ctx context.Context, host string, job *record.Job) record.Outcome
	// Reset makes the host's next job log in anew.
	Reset(host string)
	// Close frees what the Executor holds. Call it when no job is running.
	Close() error
}

// wrapped is an Executor with another Run.
type wrapped struct {
	Executor
	run func(ctx context.Context, host string, job *record.Job) record.Outcome
}

func (w *wrapped) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	return w.run(ctx, host, job)
}

// Options describe the caller on whose behalf a Runner works.
type Options struct {
	Env         []string `json:"env"`           // for SSH's settings and for local jobs; this process's if nil
	Dir         string   `json:"dir"`           // for relative paths and local jobs; this process's if empty
	CacheDir    string   `json:"cache_dir"`     // where payloads are; the user's cache if empty
	NoHostCache bool     `json:"no_host_cache"` // keep no compiled code on hosts
	NoReuse     bool     `json:"no_reuse"`      // give every job a new login shell, become and interpreter, and take no shortcut
	MaxIdle     int      `json:"-"`             // as in PoolOptions, for a Runner with a Pool of its own

	// Prompt asks the user for a passphrase or the like. If it is nil, what needs one fails.
	Prompt func(question string, secret bool) (string, error) `json:"-"`
	Log    *slog.Logger                                       `json:"-"`
	// Abandon, once closed, keeps jobs that have not reached their hosts from starting. Running ones finish.
	Abandon <-chan struct{} `json:"-"`
	// Pool outlives the Runner, and may serve others too. If it is nil, the Runner has its own.
	Pool *Pool `json:"-"`
	// Transports is a plugins.Transports. If it is nil, a job that names a connection or become plugin fails.
	Transports access.Transports `json:"-"`
}
