package payload

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// setAccess puts the target's variables over the keywords and flags.
func (d *draft) setAccess() error {
	d.job.Access = d.Access
	if err := d.variables().Apply(d.job); err != nil {
		return err
	}
	if access.IsController(resolved(d.job).Connection) {
		d.job.Dir = d.playbookDir()
	}
	return nil
}

func (d *draft) variables() access.Variables {
	lookup := func(names ...string) (any, bool, error) { return scope.TargetSetting(d.Scope, d.target(), names...) }
	return access.Variables{
		Lookup: lookup, Filled: d.redactVariable, Config: d.builder.options.Config,
		FindPlugin: d.builder.transports.In(d.target().Bridge()),
	}
}

// setting returns the text of an access variable of the target, or "".
func (d *draft) setting(name string) (string, error) {
	return d.variables().Text(name)
}

// resolved returns the settings that a job runs with, unless its runner has others.
func resolved(job *record.Job) record.Access {
	return access.Resolve(job, access.Runner{})
}

func remoteTmp(job *record.Job) string {
	return resolved(job).Connection.RemoteTmp
}
