package sources

import (
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Inventory is groups and hosts, each with the definitions that sources give to it itself.
type Inventory struct {
	Groups []Group
	Hosts  []Host
	Secret bool // something in it draws on a vault
	// Fingerprint is all of it, for a digest. It is empty if a digest would give a secret away to guessing.
	Fingerprint []byte
}

// Group is one group. Its lists hold its direct members.
type Group struct {
	Name            string
	Priority        int
	Children, Hosts []string
	Vars            *value.Dict
}

// Host is one host. File is its inventory_file, and is empty in what a plugin returns.
type Host struct {
	Name, File string
	Vars       *value.Dict
}

// Source is one source for an inventory plugin.
type Source struct {
	Plugin string
	Path   string
	// Earlier lists the sources before it, and SoFar returns what those gave.
	Earlier []string
	SoFar   func() Inventory
	// Fresh makes a plugin that has a cache refill it.
	Fresh bool
}

// Parse returns every group and host once a plugin has read a source, with only the variables that it set.
// It returns nil if the plugin does not take such a source.
func (c Client) Parse(s Source) (*Inventory, error) {
	answer, err := c.ask(append([]string{"inventory", s.Plugin, s.Path}, s.Earlier...), func() (*plugin.Call, error) {
		if _, err := c.bridge.Content.Find(content.Inventory, s.Plugin, nil); err != nil {
			return nil, err
		}
		soFar := s.SoFar()
		return &plugin.Call{Name: "inventory.parse", Secret: soFar.Secret, Args: value.DictOf(
			"name", s.Plugin, "source", s.Path, "earlier_sources", value.ListOf(s.Earlier),
			"groups", value.ListOf(each.Map(soFar.Groups, Group.fields)), "hosts", value.ListOf(each.Map(soFar.Hosts, Host.fields)),
			"use_cache", !s.Fresh,
		)}, nil
	})
	parsed, taken := answer.value.(*value.Dict)
	if !taken {
		return nil, err
	}
	varsOf := func(entry *value.Dict) *value.Dict {
		return definitions(value.Field[*value.Dict](entry, "vars"), s.Path)
	}
	inventory := &Inventory{Secret: answer.secret}
	if !answer.secret {
		inventory.Fingerprint = answer.text
	}
	for _, group := range dicts(value.Field[*value.List](parsed, "groups")) {
		inventory.Groups = append(inventory.Groups, Group{
			Name: value.Field[string](group, "name"), Priority: value.Field[int](group, "priority"),
			Children: pyvalue.StrsAt(group, "children"), Hosts: pyvalue.StrsAt(group, "hosts"), Vars: varsOf(group),
		})
	}
	for _, host := range dicts(value.Field[*value.List](parsed, "hosts")) {
		inventory.Hosts = append(inventory.Hosts, Host{Name: value.Field[string](host, "name"), Vars: varsOf(host)})
	}
	return inventory, nil
}

func (g Group) fields() *value.Dict {
	return value.DictOf(
		"name", g.Name, "priority", g.Priority, "children", value.ListOf(g.Children), "hosts", value.ListOf(g.Hosts), "vars", g.Vars,
	)
}

func (h Host) fields() *value.Dict {
	return value.DictOf("name", h.Name, "file", h.File, "vars", h.Vars)
}
