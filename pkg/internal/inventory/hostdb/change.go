package hostdb

import (
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// FromRecords returns the inventory of records that name no source. Its groups are flat.
func FromRecords(records []*record.Record) *Inventory {
	b := NewBuilder(Settings{})
	for _, r := range records {
		host, _, err := b.Host(r.Host, "")
		if err != nil {
			continue // a record always has a name, and a stream past the host limit has no use for hostvars
		}
		for _, name := range r.Groups {
			if group, err := b.Group(name); err == nil {
				b.Join(group, host)
			}
		}
		// A name in vars wins, so that an edit counts, unless templates holds its exact form.
		exact := r.Templates.Filter(func(name string, v any) bool { return !r.Vars.Has(name) || sameJSON(v, r.Vars, name) })
		vars := Combine(r.Vars, exact, false)
		b.setMarkedVars(host, vars, r.Secret)
	}
	return b.Finish()
}

// setMarkedVars gives a host variables, of which those named in secret came from a vault.
func (b Builder) setMarkedVars(host *Host, vars *value.Dict, secret []string) {
	b.SetHostVars(host, Layer{Vars: vars})
	if len(secret) > 0 {
		marked := vars.Filter(func(name string, _ any) bool { return slices.Contains(secret, name) })
		b.SetHostVars(host, Layer{Vars: marked, Vaulted: true})
	}
}

func sameJSON(definition any, vars *value.Dict, name string) bool {
	plain, _ := vars.Get(name)
	want, err := value.AppendJSON(nil, plain)
	got, otherErr := value.AppendJSON(nil, definition)
	return err == nil && otherErr == nil && !value.NeedsRendering(definition) && slices.Equal(got, want)
}

// AddHost does what the add_host action does. The name may end in a port.
func (inv *Inventory) AddHost(name string, groupNames []string, vars *value.Dict, secret ...string) (changed bool, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	b := Builder{inv}
	name, port, _ := hostname.Split(name)
	if port != 0 {
		vars = Combine(vars, value.DictOf("ansible_ssh_port", port), false)
	}
	host, changed, err := b.Host(name, "")
	if err != nil {
		return false, err
	}
	if changed {
		b.Join(inv.all, host)
	}
	before := Merge(host.layers, inv.settings.MergeHashes)
	if !value.Equal(before, Combine(before, vars, inv.settings.MergeHashes)) {
		b.setMarkedVars(host, vars, secret)
		changed = true
	}
	groups, err := b.groupsNamed(groupNames)
	for _, group := range groups {
		changed = b.Join(group, host) || changed
	}
	b.settle(groups, []*Host{host})
	return changed, err
}

// GroupBy does what the group_by action does. With no parents, the group goes under all.
func (inv *Inventory) GroupBy(hostName, groupName string, parentNames []string) (changed bool, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	b := Builder{inv}
	host := inv.host(hostName)
	if host == nil {
		return false, fmt.Errorf("the inventory has no host %q", hostName)
	}
	groups, err := b.groupsNamed(append([]string{groupName}, parentNames...))
	defer b.settle(groups, []*Host{host})
	if err != nil {
		return false, err
	}
	group := groups[0]
	for _, parent := range groups[1:] {
		changed = changed || !slices.Contains(group.parents, parent)
		if err := b.AddChild(parent, group); err != nil {
			return false, err
		}
	}
	return b.Join(group, host) || changed, nil
}

// groupsNamed finds or makes each group. On an error it also returns the groups so far.
func (b Builder) groupsNamed(names []string) ([]*Group, error) {
	var groups []*Group
	for _, name := range names {
		group, err := b.Group(name)
		if err != nil {
			return groups, err
		}
		groups = append(groups, group)
	}
	return groups, nil
}
