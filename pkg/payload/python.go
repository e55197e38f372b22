package payload

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/bundle"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// runPython gives the job its payload. The plan is described in the launcher.
func (d *draft) runPython(host string, plan *value.Dict, named ...namedModule) error {
	members := each.Map(named, func(module namedModule) *modules.Module { return module.Module })
	zip, err := d.pack(host, d.Async > 0, members)
	if err != nil {
		return err
	}
	settings, err := d.moduleSettings()
	if err != nil {
		return err
	}
	if err := d.planOpenFiles(plan); err != nil {
		return err
	}
	imports, shortcuts := &value.Dict{}, &value.Dict{}
	for _, module := range named {
		imports.Set(module.name, module.Import)
		if name, found := zip.Shortcuts[module.Import]; found {
			shortcuts.Set(module.Import, name)
		}
	}
	plan.Set("modules", imports)
	plan.Set("settings", settings)
	if host != "" {
		plan.Set("action", host)
	}
	if zip.Respawns {
		plan.Set("respawns", true)
	}
	if shortcuts.Len() > 0 {
		plan.Set("shortcuts", shortcuts)
	}
	d.job.Payload = &record.Payload{
		Digest: zip.Digest, Entry: bundle.Entry, Plan: plan, Preload: zip.Preload, Runtime: zip.Runtime,
		MinPython: minPython(d.builder.finder.Content.Minor()),
	}
	validate, _ := d.job.Args.Get("validate")
	d.job.Payload.Tidy = zip.Tidy && d.Async == 0 && validate == nil && !plan.Has("open_files")
	if d.builder.options.Inline || !zip.Cached {
		d.job.Payload.Data = zip.Data
	}
	if d.Async > 0 {
		return d.planAsync(plan)
	}
	return nil
}

func (d *draft) planAsync(plan *value.Dict) error {
	dir, err := d.asyncDir()
	plan.Set("async", value.DictOf("limit", d.Async, "dir", dir, "files", d.fileNames()))
	return err
}

func (d *draft) asyncDir() (string, error) {
	dir, err := d.setting("ansible_async_dir")
	return cmp.Or(dir, d.builder.options.Config.String(setting.Of("shell.sh.async_dir"))), err
}

// minPython returns the oldest Python that the modules of a minor version of ansible-core run on.
func minPython(minor int) string {
	switch {
	case minor >= 20:
		return "3.9"
	case minor >= 18:
		return "3.8"
	case minor == 17:
		return "3.7"
	}
	return "3.6"
}
