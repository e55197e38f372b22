package inventory

import (
	"io"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yamlout"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// WriteListYAML writes what ansible-inventory --list --yaml prints, which is a YAML inventory.
func (inv *Inventory) WriteListYAML(w io.Writer) error {
	hosts, err := inv.listed()
	if err != nil {
		return err
	}
	all, err := inv.db.Group(hostdb.All)
	if err != nil {
		return err
	}
	t := tree{inv: inv, listed: each.Set(hosts), shown: map[any]bool{}}
	top := &value.Dict{}
	if err := t.addGroup(top, all); err != nil {
		return err
	}
	return writeYAML(w, top)
}

// WriteHostYAML writes HostVars as ansible-inventory --yaml does.
func (inv *Inventory) WriteHostYAML(w io.Writer, pattern string) error {
	vars, err := inv.HostVars(pattern)
	if err != nil {
		return err
	}
	return writeYAML(w, vars)
}

func writeYAML(w io.Writer, v *value.Dict) error {
	return yamlout.Options{SortKeys: true}.Write(w, v)
}

// tree nests groups. A host or group is described at its first mention, and only named after that.
type tree struct {
	inv    *Inventory
	listed map[*hostdb.Host]bool
	shown  map[any]bool
}

func (t tree) addGroup(parent *value.Dict, group *hostdb.Group) error {
	if t.shown[group] {
		parent.Set(group.Name, &value.Dict{})
		return nil
	}
	t.shown[group] = true
	entry, err := t.inv.exportedEntry(group)
	if err != nil {
		return err
	}
	unmarkEach(value.Field[*value.Dict](entry, "vars"))
	children, hosts := &value.Dict{}, &value.Dict{}
	for _, child := range group.Children {
		if err := t.addGroup(children, child); err != nil {
			return err
		}
	}
	for _, host := range shownHosts(group) {
		if t.listed[host] {
			hosts.Set(host.Name, t.hostEntry(host))
		}
	}
	setUnlessEmpty(entry, "children", children)
	setUnlessEmpty(entry, "hosts", hosts)
	setUnlessEmpty(parent, group.Name, entry)
	return nil
}

func (t tree) hostEntry(host *hostdb.Host) any {
	if t.shown[host] {
		return &value.Dict{}
	}
	t.shown[host] = true
	return yamlout.Lazy(func() *value.Dict {
		vars, _ := t.inv.shownVars(host) // its files have parsed
		unmarkEach(vars)
		return vars
	})
}

// unmarkEach goes variable by variable, so that values which hosts share still become aliases.
func unmarkEach(vars *value.Dict) {
	for i := range vars.Len() {
		vars.SetAt(i, unmarked(vars.ValueAt(i)))
	}
}
