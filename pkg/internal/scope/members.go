package scope

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostload"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// member is a host of the input, or one that the playbook added. A change makes a new one.
type member struct {
	*host
	// followsInventory is set once its groups or directories have changed, so that its record is out of
	// date. Its variables are then the inventory's, with the record's edits on top.
	followsInventory bool
	edits            *Layer
	added            bool // it was not in the input
}

// SetHosts gives a world the hosts that plays may run on. [NoteRecord] must have seen each record.
func SetHosts(w *World, records []*record.Record) error {
	members := make(map[string]*member, len(records))
	followsDirs := !source.Inventory.In(w.Source) && hasVarsDirs(w.PlaybookDir)
	for _, r := range records {
		if members[r.Host] != nil {
			return diag.WithHint(fmt.Errorf("%s: the input has two records of this host", r.Host),
				"give all sources to one inv-parse, with several -i")
		}
		members[r.Host] = &member{host: w.hostOf(r), followsInventory: followsDirs || source.Unread.Of(r.Source)}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.records, w.members = records, members
	return nil
}

// Hosts returns the records of the input.
func (w *World) Hosts() []*record.Record {
	return w.records
}

// Scope returns a host's variables for a task. With the name "" it gives those that need no host.
// The task may be nil.
func (w *World) Scope(name string, t *TaskVars) (*Scope, error) {
	if name == "" {
		return w.newScope(&host{world: w}, t)
	}
	if err := w.followVarsPlugins(); err != nil {
		return nil, err
	}
	if t != nil && t.Dir != "" && t.Dir != w.currentDir() {
		if err := w.enterDir(t.Dir); err != nil {
			return nil, err
		}
	}
	h, err := w.host(name)
	if err != nil {
		return nil, err
	}
	if err := h.useTaskDirs(t); err != nil {
		return nil, err
	}
	return w.newScope(h, t)
}

// addition is an add_host or group_by, which outlasts a refresh of the inventory.
type addition func(*hostdb.Inventory) (changed bool, err error)

// AddHost adds a host to the inventory, or groups and variables to a host, as add_host does.
// Secret names those of the variables that came from a vault.
func AddHost(w *World, name string, groups []string, vars *value.Dict, secret []string) (changed bool, err error) {
	bare, _, _ := hostname.Split(name)
	return w.add(bare, vars, func(inventory *hostdb.Inventory) (bool, error) {
		return inventory.AddHost(name, groups, vars, secret...)
	})
}

// GroupBy puts a host in a group, and the group under its parents, as group_by does.
func (w *World) GroupBy(host, group string, parents []string) (changed bool, err error) {
	return w.add(host, nil, func(inventory *hostdb.Inventory) (bool, error) { return inventory.GroupBy(host, group, parents) })
}

func (w *World) add(name string, vars *value.Dict, apply addition) (changed bool, err error) {
	err = w.change([]string{name}, func(inventory *hostdb.Inventory) error {
		before := inventory.Host(name)
		changed, err = apply(inventory)
		if err != nil {
			return err
		}
		w.additions = append(w.additions, apply)
		if after := inventory.Host(name); after != nil && !after.Implicit && (before == nil || before.Implicit) {
			w.addMembers(after)
		}
		w.forgetEdits(name, vars)
		w.kept.settled.Delete(name)
		return nil
	})
	return changed, err
}

// Refresh reads the inventory's sources again.
func (w *World) Refresh() error {
	if !source.Inventory.In(w.Source) {
		return nil
	}
	return w.change(w.memberNames(), func(old *hostdb.Inventory) error {
		fresh, err := hostload.Refresh(w.Source, hostload.Again{Keys: w.files.keys, PlaybookDir: w.currentDir(), Bridge: w.Bridge})
		if plugins := w.varsPlugins.others.Load(); err == nil && plugins != nil {
			err = fresh.RunVarsPlugins(plugins.list)
		}
		if err != nil {
			return err
		}
		for _, apply := range w.additions {
			_, _ = apply(fresh.Inventory) // a host that group_by put somewhere may be gone
		}
		w.addMembers(slices.DeleteFunc(slices.Clone(fresh.Hosts()), func(h *hostdb.Host) bool { return old.Host(h.Name) != nil })...)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.refreshed = fresh.Inventory
		w.kept.settled.Clear()
		return nil
	})
}

// enterDir lets another playbook directory supply group_vars and host_vars, for an imported play.
func (w *World) enterDir(dir string) error {
	var affected []string
	if w.DiffersIn(dir) {
		affected = w.memberNames()
	}
	return w.change(affected, func(inventory *hostdb.Inventory) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.dir = dir
		w.kept.settled.Clear()
		return inventory.SetPlaybookDir(dir, w.files.yamlOptions())
	})
}

// DiffersIn reports whether hosts may have other variables with dir as the playbook's directory.
func (w *World) DiffersIn(dir string) bool {
	current := w.currentDir()
	return !sameDir(dir, current) && (hasVarsDirs(dir) || hasVarsDirs(current))
}

func hasVarsDirs(dir string) bool {
	return system.Exists(filepath.Join(dir, "group_vars")) || system.Exists(filepath.Join(dir, "host_vars"))
}

// change alters the inventory in a way that may give the affected hosts other variables.
func (w *World) change(affected []string, alter func(*hostdb.Inventory) error) error {
	inventory, err := w.inventory()
	if err != nil {
		return err
	}
	w.changing.Lock()
	defer w.changing.Unlock()
	for _, name := range affected {
		if err := w.followInventory(inventory, name); err != nil {
			return err
		}
	}
	err = alter(inventory)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hostvars = nil
	w.matches.Clear()
	return err
}

// followInventory makes a member follow the inventory from now on.
func (w *World) followInventory(inventory *hostdb.Inventory, name string) error {
	old := w.members[name] // only change writes the map
	if old == nil || old.followsInventory {
		return nil
	}
	edits, _, err := old.editsSince(inventory)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.members[name] = &member{host: old.host, followsInventory: true, edits: edits}
	return nil
}

func (w *World) addMembers(hosts ...*hostdb.Host) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range hosts {
		w.members[h.Name] = &member{host: &host{world: w, name: h.Name}, followsInventory: true, added: true}
	}
}

// forgetEdits lets the variables that add_host gives a host replace those edited in its record.
func (w *World) forgetEdits(name string, vars *value.Dict) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old := w.members[name]; old != nil && old.edits != nil {
		kept := old.edits.Vars.Filter(func(name string, _ any) bool { return !vars.Has(name) })
		w.members[name] = &member{host: old.host, followsInventory: true, edits: &Layer{Vars: kept, secrets: old.edits.secrets}}
	}
}

func (w *World) memberNames() []string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.Collect(maps.Keys(w.members))
}
