// Package transport runs the connection and become plugins that we have no driver for.
//
// The stage that builds a job finds the plugin, and copies the variables that it takes into the job's Options.
// The stage that runs the job hands those to the plugin, which reads its Ansible settings itself.
package transport

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Runner runs the plugins that jobs name.
type Runner struct {
	Runtime     *plugin.Runtime
	AnsibleRoot string
	PlaybookDir string
	Config      *ansiblecfg.Config
	Log         *slog.Logger
}

// bridge returns one that can load the plugins in files.
func (r Runner) bridge(files ...string) (*plugin.Bridge, error) {
	where := content.Options{AnsibleRoot: r.AnsibleRoot, PlaybookDir: r.PlaybookDir, Config: r.Config, Cache: cache.Open("")}
	bridge, err := r.Runtime.Open(where, nil, r.Log)
	if err != nil || r.PlaybookDir != "" {
		return bridge, err
	}
	for _, file := range files { // a job does not name its playbook's directory, which may hold the collection
		if dir, _, isBeside := strings.Cut(file, "/collections/ansible_collections/"); isBeside {
			bridge.Content.AddPlaybookDir(dir)
		}
	}
	return bridge, nil
}

// Catalog asks Python about each plugin once. The zero value is ready, and safe for concurrent use.
type Catalog struct {
	variables once.Map[string, []string] // by file
}

// In returns the function that finds a project's plugins.
func (c *Catalog) In(bridge *plugin.Bridge) access.FindPlugin {
	return func(kind, name string, hasRow bool) (access.Plugin, error) {
		return c.find(bridge, content.Kind(kind), name, hasRow)
	}
}

func (c *Catalog) find(bridge *plugin.Bridge, kind content.Kind, name string, hasRow bool) (access.Plugin, error) {
	index := bridge.Content
	if full := fqcn.Candidates(name, nil)[0]; hasRow && (!strings.HasPrefix(full, fqcn.Legacy+".") || index.File(kind, full) == "") {
		return access.Plugin{}, nil
	}
	found, err := index.Find(kind, name, nil)
	if err != nil {
		return access.Plugin{}, err
	}
	p := access.Plugin{Name: fqcn.Short(found.Name()), File: found.Path}
	p.Variables, err = c.variables.Get(p.File, func() ([]string, error) {
		args := value.DictOf("kind", string(kind), "name", p.Name, "file", p.File)
		names, err := bridge.Do(context.Background(), &plugin.Call{Name: "transport.variable_names", Args: args})
		return pyvalue.Strs(names), blame(kind, p.Name, err)
	})
	return p, err
}

// described returns a plugin as fleetpipe_plugins/transport.py takes it. Keywords are names and values in turn.
func described(name, file string, variables *value.Dict, keywords ...any) *value.Dict {
	given := value.DictOf(keywords...).Filter(func(_ string, v any) bool { return value.Truthy(v) })
	return value.DictOf("name", name, "file", file, "keywords", given, "variables", variables.Clone())
}

func blame(kind content.Kind, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the %s plugin %s: %w", kind, name, err)
}
