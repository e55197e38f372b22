package hostdb

import (
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
)

// SetVarsPlugins says what gives variables from each directory, lowest first. By default only its files do.
func (b Builder) SetVarsPlugins(plugins []sources.VarsPlugin) {
	b.inv.varsPlugins = plugins
}

func isPython(p sources.VarsPlugin) bool { return !p.IsBuiltin() }
func onDemand(p sources.VarsPlugin) bool { return p.OnDemand }

// RunVarsPlugins makes plugins the ones that count, and runs those that are due once the sources are read, unless
// they have run. What these give ranks with the sources' own.
func (inv *Inventory) RunVarsPlugins(plugins []sources.VarsPlugin) (err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	earlier := inv.ranOnLoad
	inv.varsPlugins, inv.ranOnLoad = plugins, plugins
	inv.forgetInherited()
	isDue := func(p sources.VarsPlugin) bool {
		return p.OnLoad && !slices.ContainsFunc(earlier, func(ran sources.VarsPlugin) bool { return ran.File == p.File })
	}
	if !slices.ContainsFunc(plugins, isDue) {
		return nil
	}
	for _, opened := range inv.directories {
		dir := *opened
		dir.runs = isDue
		for _, group := range inv.groups {
			if group.layers, err = dir.appendGroupLayers(group.layers, []*Group{group}); err != nil {
				return err
			}
		}
		for _, host := range inv.hosts {
			if host.layers, err = dir.appendHostLayers(host.layers, host); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendGroupLayers adds what the directory gives to groups, which are in rising rank.
func (d *directory) appendGroupLayers(layers []*Layer, groups []*Group) (_ []*Layer, err error) {
	for _, p := range d.inv.varsPlugins {
		switch {
		case !d.runs(p) || len(groups) == 0:
		case p.IsBuiltin():
			for i := 0; i < len(groups) && err == nil; i++ {
				layers, err = d.groups.appendLayers(layers, groups[i].Name)
			}
		default:
			entities := make([]sources.Entity, len(groups))
			for i, group := range groups {
				entities[i] = d.inv.entity(group.Name, group.layers)
				entities[i].Members = func() []string { return names(group.members()) }
			}
			layers, err = d.appendPluginLayer(layers, p, entities)
		}
		if err != nil {
			return nil, err
		}
	}
	return layers, nil
}

func (d *directory) appendHostLayers(layers []*Layer, h *Host) (_ []*Layer, err error) {
	for _, p := range d.inv.varsPlugins {
		switch {
		case !d.runs(p):
		case p.IsBuiltin():
			layers, err = d.hosts.appendLayers(layers, h.Name)
		default:
			entity := d.inv.entity(h.Name, h.layers)
			entity.IsHost, entity.Groups, entity.File = true, names(withAncestors(h.groups)), h.File
			layers, err = d.appendPluginLayer(layers, p, []sources.Entity{entity})
		}
		if err != nil {
			return nil, err
		}
	}
	return layers, nil
}

func (inv *Inventory) entity(name string, layers []*Layer) sources.Entity {
	return sources.Entity{Name: name, Vars: Merge(layers, inv.settings.MergeHashes), Secret: slices.ContainsFunc(layers, isVaulted)}
}

func (d *directory) appendPluginLayer(layers []*Layer, p sources.VarsPlugin, entities []sources.Entity) ([]*Layer, error) {
	vars, secret, err := p.Vars(d.dir, entities)
	last := entities[len(entities)-1]
	if err != nil {
		return nil, fmt.Errorf("the vars plugin %s failed for %s: %w", p.Name, last.Name, err)
	}
	if vars.Len() == 0 {
		return layers, nil
	}
	return append(layers, &Layer{Owner: last.Name, OfHost: last.IsHost, Kind: d.groups.kind, File: p.File, Vars: vars, Vaulted: secret}), nil
}

// SoFar returns what the sources have given until now, for an inventory plugin to build on.
func (b Builder) SoFar() (soFar sources.Inventory) {
	for _, group := range b.inv.groups {
		own := b.inv.entity(group.Name, group.layers)
		soFar.Secret = soFar.Secret || own.Secret
		soFar.Groups = append(soFar.Groups, sources.Group{
			Name: group.Name, Priority: group.Priority, Children: names(group.Children), Hosts: names(group.Hosts), Vars: own.Vars,
		})
	}
	for _, host := range b.inv.hosts {
		own := b.inv.entity(host.Name, host.layers)
		soFar.Secret = soFar.Secret || own.Secret
		soFar.Hosts = append(soFar.Hosts, sources.Host{Name: host.Name, File: host.File, Vars: own.Vars})
	}
	return soFar
}
