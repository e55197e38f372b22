// Package hostdb is an inventory in memory: its hosts and groups, the layers of variables that
// each host inherits, and the patterns that select hosts.
//
// A [Builder] fills one. After that every method is safe for concurrent use. The dicts and slices
// that they return are shared unless a method says otherwise, so callers must not change them.
package hostdb

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// The groups that every inventory has.
const (
	All       = "all"
	Ungrouped = "ungrouped"
)

// PriorityVariable orders groups of equal depth, if an inventory source sets it.
const PriorityVariable = "ansible_group_priority"

// Host is one host of an inventory.
type Host struct {
	Name string
	// File is inventory_file: the first source that named the host, or "" if that was no file.
	File string
	// Implicit marks a host that no source lists, such as the implicit localhost.
	Implicit bool

	groups  []*Group // the groups that list it directly
	layers  []*Layer // from sources
	standIn bool     // it stands for any member of a group, and so has no host_vars
}

// Dir returns inventory_dir, or "".
func (h *Host) Dir() string {
	if h.File == "" {
		return ""
	}
	return filepath.Dir(h.File)
}

// Group is one group of an inventory. Its lists are in the order that members were attached.
// Read them only while nothing adds hosts or groups.
type Group struct {
	Name     string
	Hosts    []*Host
	Children []*Group
	Priority int

	id      int
	parents []*Group
	layers  []*Layer // from sources
}

// Inventory is a loaded inventory.
type Inventory struct {
	mu sync.Mutex

	settings     Settings
	hosts        []*Host
	groups       []*Group
	hostsByName  map[string]*Host
	groupsByName map[string]*Group
	all          *Group
	ungrouped    *Group
	localhost    *Host          // the first host with a local name, listed or implicit
	leaving      map[*Host]bool // have joined a group, but are still listed in ungrouped
	varsPlugins  []sources.VarsPlugin
	ranOnLoad    []sources.VarsPlugin // see RunVarsPlugins
	directories  []*directory
	playbook     []*directory                 // at most one
	taskDirs     once.Map[string, *directory] // see VarsWith

	// What follows is derived, and is dropped when its inputs change.
	depths     map[*Group]int
	lineages   map[string]*lineage
	inherited  map[string]*value.Dict
	cachedVars int
	groupsVar  *value.Dict
}

// MergesHashes reports whether hash_behaviour is merge.
func (inv *Inventory) MergesHashes() bool {
	return inv.settings.MergeHashes
}

// Host returns a host by name, or nil. A local name gives the implicit localhost if need be.
func (inv *Inventory) Host(name string) *Host {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.host(name)
}

func (inv *Inventory) host(name string) *Host {
	if host := inv.hostsByName[name]; host != nil || !hostname.IsLocal(name) {
		return host
	}
	if inv.localhost == nil {
		python, _ := exec.LookPath("python3")
		vars := value.DictOf("ansible_python_interpreter", cmp.Or(python, "/usr/bin/python3"), "ansible_connection", "local")
		inv.localhost = &Host{Name: name, Implicit: true, layers: []*Layer{{Owner: name, OfHost: true, Vars: vars}}}
	}
	return inv.localhost
}

// Hosts returns the hosts in the order of groups.all.
func (inv *Inventory) Hosts() []*Host {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.pruneUngrouped()
	return inv.all.members()
}

// Group returns a group by name, or an error that suggests the nearest name.
func (inv *Inventory) Group(name string) (*Group, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.pruneUngrouped()
	if group := inv.groupsByName[name]; group != nil {
		return group, nil
	}
	return nil, diag.WithHint(fmt.Errorf("the inventory has no group %q", name), spell.Suggest(name, names(inv.groups)))
}

// Member returns a stand-in for any member of a group. It bears the group's name.
func (inv *Inventory) Member(name string) (*Host, error) {
	group, err := inv.Group(name)
	if err != nil {
		return nil, err
	}
	return &Host{Name: name, Implicit: true, standIn: true, groups: []*Group{group}}, nil
}

// Groups returns the magic variable groups: for each group, the list of its hosts' names.
func (inv *Inventory) Groups() *value.Dict {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.groupsVar == nil {
		inv.pruneUngrouped()
		inv.groupsVar = value.NewDict(len(inv.groups))
		for _, group := range inv.groups {
			inv.groupsVar.Set(group.Name, value.ListOf(names(group.members())))
		}
	}
	return inv.groupsVar
}

// GroupNames returns group_names: the host's groups at any level but all, sorted. It is never nil.
func (inv *Inventory) GroupNames(h *Host) []string {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.lineageOf(h).names
}

// Descendants returns g and the groups below it, breadth first, each once.
func (g *Group) Descendants() []*Group {
	return reachable([]*Group{g}, func(group *Group) []*Group { return group.Children })
}

// members returns the group's own hosts, and then those of the groups below it.
func (g *Group) members() []*Host {
	if len(g.Children) == 0 {
		return slices.Clone(g.Hosts)
	}
	var hosts []*Host
	seen := map[*Host]bool{}
	for _, group := range g.Descendants() {
		for _, host := range group.Hosts {
			if len(host.groups) > 1 {
				if seen[host] {
					continue
				}
				seen[host] = true
			}
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func withAncestors(groups []*Group) []*Group {
	return reachable(groups, func(group *Group) []*Group { return group.parents })
}

// reachable walks breadth first from start, which must hold no group twice.
func reachable(start []*Group, next func(*Group) []*Group) []*Group {
	found := slices.Clone(start)
	seen := each.Set(start)
	for i := 0; i < len(found); i++ {
		for _, group := range next(found[i]) {
			if !seen[group] {
				seen[group] = true
				found = append(found, group)
			}
		}
	}
	return found
}

func (h *Host) String() string  { return h.Name }
func (g *Group) String() string { return g.Name }

func names[T fmt.Stringer](items []T) []string { return each.Map(items, T.String) }
