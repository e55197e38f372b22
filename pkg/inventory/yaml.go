package inventory

import (
	"io"

	"github.com/fleetpipe/fleetpipe/pkg/internal/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yamlout"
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
	t := tree{inv: inv, listed: hostdb.SetOf(hosts), shown: map[any]bool{}}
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
	text, err := yamlout.Options{SortKeys: true}.Dump(v)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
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
		if err := t.addHost(hosts, host); err != nil {
			return err
		}
	}
	setUnlessEmpty(entry, "children", children)
	setUnlessEmpty(entry, "hosts", hosts)
	setUnlessEmpty(parent, group.Name, entry)
	return nil
}

func (t tree) addHost(hosts *value.Dict, host *hostdb.Host) (err error) {
	if !t.listed[host] {
		return nil
	}
	vars := &value.Dict{}
	if !t.shown[host] {
		t.shown[host] = true
		vars, err = t.inv.shownVars(host)
		unmarkEach(vars)
	}
	hosts.Set(host.Name, vars)
	return err
}

// unmarkEach goes variable by variable, so that values which hosts share still become aliases.
func unmarkEach(vars *value.Dict) {
	for name, v := range vars.Pairs() {
		vars.Store(name, unmarked(v))
	}
}
