package runcli

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

// layered completes each job from the program's settings.
type layered struct {
	remote.Executor
	flags, defaults record.Access
	byMethod        map[string]record.Access
	timeout         cli.Duration
	wantsDiff       *atomic.Bool
}

func (l *layered) Run(ctx context.Context, host string, job *record.Job) record.Outcome {
	complete := *job
	given, defaults := job.Or(l.flags), job.Defaults.Or(l.defaults)
	method := cmp.Or(given.Become.Method, defaults.Become.Method, "sudo")
	complete.Access = given.Or(l.byMethod[method[strings.LastIndexByte(method, '.')+1:]]).Or(defaults)
	complete.Defaults = record.Access{}
	complete.Timeout = cmp.Or(job.Timeout, time.Duration(l.timeout).Seconds())
	if job.Diff {
		l.wantsDiff.Store(true)
	}
	return l.Executor.Run(ctx, host, &complete)
}

// methodSettings returns what Ansible's settings say for one become method, such as
// flags under [sudo_become_plugin]. That outranks [privilege_escalation], but not ANSIBLE_BECOME_*.
func methodSettings(config *ansiblecfg.Config, method string) record.Access {
	text := func(variable, key string) string {
		return config.String(ansiblecfg.Setting{
			Env: []string{"ANSIBLE_" + strings.ToUpper(method) + "_" + variable, "ANSIBLE_BECOME_" + variable},
			INI: []string{method + "_become_plugin." + key},
		})
	}
	return record.Access{Become: record.Become{
		User: text("USER", "user"), Password: text("PASS", "password"), Exe: text("EXE", "executable"), Flags: text("FLAGS", "flags"),
	}}
}
