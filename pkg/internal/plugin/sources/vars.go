package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// decrypting is a plugin whose answers are secrets, although it opens no vault.
const decrypting = "community.sops.sops"

// VarsPlugin is a vars plugin that is switched on.
type VarsPlugin struct {
	Name, File string
	// OnLoad says that it runs once the sources are read, and OnDemand that it runs for a host's variables.
	OnLoad, OnDemand bool

	client Client
}

// IsBuiltin reports whether the plugin is the one that reads group_vars and host_vars, which Python is not asked to do.
func (p VarsPlugin) IsBuiltin() bool {
	return p.File == ""
}

// IsBuiltinName reports whether an item of vars_plugins_enabled is the plugin that reads group_vars and host_vars.
func IsBuiltinName(name string) bool {
	return fqcn.Short(name) == "host_group_vars"
}

// Entity is a host or a group, with the definitions that sources give to it itself.
type Entity struct {
	Name    string
	IsHost  bool
	Groups  []string        // of a host
	File    string          // a host's inventory_file
	Members func() []string // lists a group's hosts
	Vars    *value.Dict
	Secret  bool
}

// VarsPlugins returns the plugins that run, lowest first. Files are those in plugin directories, most of which need no enabling.
func (c Client) VarsPlugins(config *ansiblecfg.Config, files []string) (plugins []VarsPlugin, err error) {
	usual, known := map[string]string{"demand": "task", "start": "inventory"}[config.String(setting.Of("RUN_VARS_PLUGINS"))]
	if !known {
		_, origin, _ := config.Lookup(setting.Of("RUN_VARS_PLUGINS"))
		return nil, fmt.Errorf("%s: run_vars_plugins must be demand or start", origin)
	}
	found, err := c.enabled(config.List(setting.Of("VARIABLE_PLUGINS_ENABLED")), files)
	for _, fields := range found {
		p := VarsPlugin{Name: value.Field[string](fields, "name"), File: value.Field[string](fields, "file"), client: c}
		stage := value.Field[string](fields, "stage")
		if p.IsBuiltin() {
			stage = config.String(setting.Of("vars.host_group_vars.stage"))
		}
		stage = cmp.Or(stage, usual)
		p.OnLoad, p.OnDemand = stage != "task", stage != "inventory"
		plugins = append(plugins, p)
	}
	return plugins, err
}

// enabled needs Python only if there may be another plugin than the built-in one.
func (c Client) enabled(names, files []string) ([]*value.Dict, error) {
	others := slices.Concat(files, slices.DeleteFunc(slices.Clone(names), IsBuiltinName))
	if len(others) == 0 {
		return slices.Repeat([]*value.Dict{value.DictOf("name", "host_group_vars")}, min(len(names), 1)), nil
	}
	answer, err := c.ask(slices.Concat([]string{"vars plugins"}, names, files), func() (*plugin.Call, error) {
		return &plugin.Call{Name: "vars.enabled", Args: value.DictOf("names", value.ListOf(names), "files", value.ListOf(files))}, nil
	})
	if err != nil {
		return nil, fmt.Errorf("loading the vars plugin %s: %w", strings.Join(others, ", "), err)
	}
	return dicts(answer.value), nil
}

// Vars returns what the plugin gives to one host, or to groups in rising rank, from the directory dir.
func (p VarsPlugin) Vars(dir string, entities []Entity) (vars *value.Dict, secret bool, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, false, err
	}
	question := []string{"vars", p.File, dir}
	for _, entity := range entities {
		question = append(question, fmt.Sprint(entity.IsHost, entity.Name, entity.Groups))
	}
	answer, err := p.client.ask(question, func() (*plugin.Call, error) {
		call, list := &plugin.Call{Name: "vars.get", Secret: p.Name == decrypting}, value.NewList()
		call.Handlers = map[string]plugin.Handler{"members": func(_ context.Context, args *value.Dict) (any, error) {
			at := slices.IndexFunc(entities, func(e Entity) bool { return !e.IsHost && e.Name == value.Field[string](args, "group") })
			if at < 0 {
				return nil, errors.New("a vars plugin can list the hosts only of the groups that it is asked about")
			}
			return value.ListOf(entities[at].Members()), nil
		}}
		for _, e := range entities {
			var groups any
			if e.IsHost {
				groups = value.ListOf(e.Groups)
			}
			call.Secret = call.Secret || e.Secret
			list.Items = append(list.Items, value.DictOf("name", e.Name, "groups", groups, "file", e.File, "vars", e.Vars))
		}
		call.Args = value.DictOf("name", p.Name, "file", p.File, "folder", dir, "entities", list)
		return call, nil
	})
	vars, isDict := answer.value.(*value.Dict)
	if !isDict {
		return nil, false, cmp.Or(err, fmt.Errorf("it returned %s, not a dict", value.TypeName(answer.value)))
	}
	return definitions(vars, p.File), answer.secret, nil
}
