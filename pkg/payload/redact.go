package payload

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const mask = scope.Mask

// redactJob masks passwords, and all that drew on a vault or is under no_log.
func (d *draft) redactJob() {
	job := d.job
	job.Access, job.Defaults = access.Mask(job.Access, mask), access.Mask(job.Defaults, mask)
	tainted := d.NoLog || d.usedVault || d.Scope.UsedSecret()
	written := d.RawArgs()
	job.Args = job.Args.Clone()
	for name := range d.args.All() {
		definition, isWritten := written.Get(name)
		if d.NoLog || scope.SoundsSecret(name) || tainted && (!isWritten || d.Scope.Secret(definition)) {
			job.Args.Set(name, mask)
			tainted = true
		}
	}
	secretEnvironment := d.NoLog || slices.ContainsFunc(d.Environment, d.Scope.Secret)
	for name := range job.Environment {
		if secretEnvironment || scope.SoundsSecret(name) {
			job.Environment[name] = mask
		}
	}
	if job.Payload != nil {
		job.Payload.Data = nil
	}
	if tainted {
		redactDerived(job)
	}
}

// redactDerived masks what was made from the arguments. Even a digest gives a short secret away.
func redactDerived(job *record.Job) {
	for i, file := range job.Files {
		job.Files[i] = record.File{Name: file.Name, Digest: mask}
	}
	for i := range job.Downloads {
		job.Downloads[i].Path = mask
	}
	if job.Payload != nil {
		job.Payload.Plan = value.DictOf("censored", mask)
	}
	if job.Shell != nil {
		job.Shell = &record.Shell{Command: mask, JSON: job.Shell.JSON}
	}
}

// redactVariable masks the field of an access variable that drew on a vault, if secrets are to be masked.
func (d *draft) redactVariable(field any, names []string) {
	isSecret := func(name string) bool { return d.target().Secret(&value.Template{Source: "{{ " + name + " }}"}) }
	if !d.builder.options.Redact || !slices.ContainsFunc(names, isSecret) {
		return
	}
	switch field := field.(type) {
	case *string:
		if field != &d.job.Connection.Type { // it decides which other variables count
			*field = mask
		}
	case *int:
		*field = 0
	case access.Masker:
		field.Mask(mask)
	}
}
