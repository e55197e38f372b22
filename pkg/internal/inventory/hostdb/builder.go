package hostdb

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/pkg/internal/files/varsdir"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Settings holds what ansible.cfg can change about an inventory. The zero value is the default.
type Settings struct {
	MergeHashes bool
	// SafeGroupNames passes every group name through SafeName.
	SafeGroupNames bool
	// Precedence orders the levels of group variables, lowest first.
	Precedence []Level
	// NoDirs turns group_vars and host_vars off, and Endings says which files in them count.
	NoDirs  bool
	Endings varsdir.Endings
}

// Builder fills an inventory. It is for one goroutine.
type Builder struct {
	inv *Inventory
}

// NewBuilder returns a builder whose inventory has only the groups all and ungrouped.
func NewBuilder(settings Settings) Builder {
	if settings.Precedence == nil {
		settings.Precedence = defaultPrecedence()
	}
	if settings.Endings == nil {
		settings.Endings = varsdir.Extensions()
	}
	inv := &Inventory{
		settings:     settings,
		varsPlugins:  []sources.VarsPlugin{{OnDemand: true}},
		hostsByName:  map[string]*Host{},
		groupsByName: map[string]*Group{},
		leaving:      map[*Host]bool{},
		depths:       map[*Group]int{},
		lineages:     map[string]*lineage{},
		inherited:    map[string]*value.Dict{},
	}
	b := Builder{inv}
	inv.all, inv.ungrouped = b.newGroup(All), b.newGroup(Ungrouped)
	b.link(inv.all, inv.ungrouped)
	return b
}

// SafeName returns a group name that is also a valid variable name.
func SafeName(name string) string {
	first := true
	return strings.Map(func(r rune) rune {
		if !pytext.IsWord(r) || first && unicode.IsDigit(r) {
			r = '_'
		}
		first = false
		return r
	}, name)
}

// FindGroup returns a group by name, or nil.
func (b Builder) FindGroup(name string) *Group {
	if b.inv.settings.SafeGroupNames {
		name = SafeName(name)
	}
	return b.inv.groupsByName[name]
}

// Group returns a group by name, and makes it if it is new.
func (b Builder) Group(name string) (*Group, error) {
	if group := b.FindGroup(name); group != nil {
		return group, nil
	}
	if name == "" {
		return nil, errors.New("a group's name is empty")
	}
	if b.inv.settings.SafeGroupNames {
		name = SafeName(name)
	}
	return b.newGroup(name), nil
}

func (b Builder) newGroup(name string) *Group {
	group := &Group{Name: name, Priority: 1, id: len(b.inv.groups)}
	b.inv.groups = append(b.inv.groups, group)
	b.inv.groupsByName[name] = group
	return group
}

// Host returns a host by name. If it is new, it is made, with file as its inventory_file.
func (b Builder) Host(name, file string) (host *Host, isNew bool, err error) {
	switch host = b.inv.hostsByName[name]; {
	case host != nil:
		return host, false, nil
	case name == "":
		return nil, false, errors.New("a host's name is empty")
	case len(b.inv.hosts) == hostname.MaxHosts:
		return nil, false, fmt.Errorf("the inventory has more than the limit of %d hosts", hostname.MaxHosts)
	}
	host = &Host{Name: name, File: file}
	b.inv.hosts = append(b.inv.hosts, host)
	b.inv.hostsByName[name] = host
	if b.inv.localhost == nil && hostname.IsLocal(name) {
		b.inv.localhost = host
	}
	return host, true, nil
}

// Hosts returns the hosts so far, in the order of their first mention.
func (b Builder) Hosts() []*Host {
	return b.inv.hosts
}

// Join puts a host in a group, and reports whether it was not there before.
func (b Builder) Join(group *Group, host *Host) bool {
	if slices.Contains(host.groups, group) {
		return false
	}
	group.Hosts = append(group.Hosts, host)
	host.groups = append(host.groups, group)
	return true
}

// AddChild makes one group the child of another. A cycle is an error that names its groups.
func (b Builder) AddChild(parent, child *Group) error {
	if slices.Contains(child.parents, parent) {
		return nil
	}
	if child == b.inv.all {
		return fmt.Errorf("the groups form a cycle: %s can't be a child of %s, because it holds every group", All, parent)
	}
	if path := pathUp(parent, child, map[*Group]bool{}); path != nil {
		return fmt.Errorf("the groups form a cycle: %s", strings.Join(names(append(path, child)), " > "))
	}
	b.link(parent, child)
	return nil
}

func (b Builder) link(parent, child *Group) {
	parent.Children = append(parent.Children, child)
	child.parents = append(child.parents, parent)
	if len(b.inv.depths)+len(b.inv.lineages) > 0 {
		b.inv.depths, b.inv.lineages = map[*Group]int{}, map[string]*lineage{}
	}
}

// pathUp returns the groups from ancestor down to group, or nil if it is no ancestor.
func pathUp(group, ancestor *Group, seen map[*Group]bool) []*Group {
	if group == ancestor {
		return []*Group{group}
	}
	if seen[group] || len(ancestor.Children) == 0 {
		return nil
	}
	seen[group] = true
	for _, parent := range group.parents {
		if path := pathUp(parent, ancestor, seen); path != nil {
			return append(path, group)
		}
	}
	return nil
}

// SetHostVars adds a layer on top of the variables that sources have given a host.
func (b Builder) SetHostVars(host *Host, layer Layer) {
	if layer.Vars.Len() > 0 {
		kept := layer // so that an empty layer costs no allocation
		kept.Owner, kept.OfHost = host.Name, true
		host.layers = append(host.layers, &kept)
	}
}

// SetVarsByName is SetHostVars as Ansible's own sources do it: if a group already has the host's
// name, the variables go to the group, and toGroup is true.
func (b Builder) SetVarsByName(host *Host, layer Layer) (toGroup bool, err error) {
	if group := b.inv.groupsByName[host.Name]; group != nil && layer.Vars.Len() > 0 {
		return true, b.SetGroupVars(group, layer)
	}
	b.SetHostVars(host, layer)
	return false, nil
}

// SetGroupVars adds a layer on top of the variables that sources have given a group.
func (b Builder) SetGroupVars(group *Group, layer Layer) error {
	if priority, isSet := layer.Vars.Get(PriorityVariable); isSet {
		var ok bool
		if group.Priority, ok = pymath.SmallInt(priority); !ok {
			return layer.Place(PriorityVariable).Errorf("%s must be a whole number", PriorityVariable)
		}
		layer.Vars = layer.Vars.Filter(func(name string, _ any) bool { return name != PriorityVariable })
	}
	layer.Owner = group.Name
	if layer.Vars.Len() > 0 {
		group.layers = append(group.layers, &layer)
	}
	clear(b.inv.lineages)
	return nil
}

// Finish puts the groups with no parent under all, and the hosts with no group in ungrouped.
func (b Builder) Finish() *Inventory {
	b.settle(b.inv.groups, b.inv.hosts)
	return b.inv
}

func (b Builder) settle(groups []*Group, hosts []*Host) {
	inv := b.inv
	for _, group := range groups {
		if group != inv.all && len(group.parents) == 0 {
			b.link(inv.all, group)
		}
	}
	isReal := func(group *Group) bool { return group != inv.all && group != inv.ungrouped }
	for _, host := range hosts {
		switch i := slices.Index(host.groups, inv.ungrouped); {
		case i >= 0 && slices.ContainsFunc(slices.Concat(host.groups, inv.ungrouped.parents), isReal):
			host.groups = slices.Delete(host.groups, i, i+1)
			inv.leaving[host] = true
		case !slices.ContainsFunc(host.groups, isReal):
			b.Join(inv.ungrouped, host)
		}
	}
	inv.groupsVar = nil
}

// pruneUngrouped takes the hosts that have joined a group out of ungrouped. Call it before reading
// that group's hosts. It works in batches, since removing each in turn would take quadratic time.
func (inv *Inventory) pruneUngrouped() {
	if len(inv.leaving) > 0 {
		inv.ungrouped.Hosts = slices.DeleteFunc(inv.ungrouped.Hosts, func(host *Host) bool { return inv.leaving[host] })
		inv.leaving = map[*Host]bool{}
	}
}
