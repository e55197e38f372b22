package sources

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// VarsPlugin is a vars plugin that is switched on.
type VarsPlugin struct {
	Name, File string
	// Above says that it outranks the group_vars and host_vars of the same folder.
	Above bool
	// OnLoad says that it runs once the sources are read, and OnDemand that it runs for a host's variables.
	OnLoad, OnDemand bool
}

// Entity is a host or a group, with the definitions that sources give to it itself.
type Entity struct {
	Name   string
	IsHost bool
	Groups []string // of a host
	Vars   *value.Dict
	Secret bool
}

// VarsPlugins returns the plugins that run, lowest first. Files are those in plugin folders, on which that depends.
func (c Client) VarsPlugins(files []string) ([]VarsPlugin, error) {
	answer, _, err := c.ask("vars plugins\x00"+strings.Join(files, "\x00"), func() *plugin.Call {
		return &plugin.Call{Name: "vars.enabled"}
	})
	var plugins []VarsPlugin
	for _, found := range dicts(answer) {
		stages := textsAt(found, "stages")
		plugins = append(plugins, VarsPlugin{
			Name: value.Field[string](found, "name"), File: value.Field[string](found, "file"), Above: value.Field[bool](found, "above"),
			OnLoad: slices.Contains(stages, "inventory"), OnDemand: slices.Contains(stages, "task"),
		})
	}
	return plugins, err
}

// Vars returns what a plugin gives to one host, or to groups in rising rank, from the folder dir.
func (c Client) Vars(p VarsPlugin, dir string, entities []Entity) (vars *value.Dict, secret bool, err error) {
	question := []string{"vars", p.File, dir}
	for _, entity := range entities {
		question = append(question, fmt.Sprint(entity.IsHost, entity.Name))
	}
	answer, secret, err := c.ask(strings.Join(question, "\x00"), func() *plugin.Call {
		call, list := &plugin.Call{Name: "vars.get"}, value.NewList()
		for _, e := range entities {
			var groups any
			if e.IsHost {
				groups = value.ListOf(e.Groups)
			}
			call.Secret = call.Secret || e.Secret
			list.Items = append(list.Items, value.DictOf("name", e.Name, "groups", groups, "vars", e.Vars))
		}
		call.Args = value.DictOf("name", p.Name, "folder", dir, "entities", list)
		return call
	})
	vars, isDict := answer.(*value.Dict)
	if !isDict {
		return nil, false, cmp.Or(err, fmt.Errorf("it returned %s, not a dict", value.TypeName(answer)))
	}
	return definitions(vars, p.File), secret, nil
}
