package hostdb

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxCachedVars bounds the memory of merged dicts when nearly every host has other groups.
const maxCachedVars = 200_000

// Level is one step in the precedence of group variables.
type Level struct {
	ofAll bool // of the group all, rather than of the others
	kind  Kind
}

func defaultPrecedence() []Level {
	return []Level{
		{true, InSource}, {false, InSource},
		{true, InventoryDir}, {true, PlaybookDir},
		{false, InventoryDir}, {false, PlaybookDir},
	}
}

// ParseLevel reads an item of Ansible's precedence setting.
func ParseLevel(name string) (Level, error) {
	kinds := map[string]Kind{"inventory": InSource, "plugins_inventory": InventoryDir, "plugins_play": PlaybookDir}
	owner, place, _ := strings.Cut(name, "_")
	kind, known := kinds[place]
	if !known || owner != "all" && owner != "groups" {
		return Level{}, fmt.Errorf("%q is not a level of precedence", name)
	}
	return Level{ofAll: owner == "all", kind: kind}, nil
}

// lineage is what hosts inherit from their groups. Hosts with the same direct groups share one.
type lineage struct {
	groups []*Group // with their ancestors but without all, lowest rank first
	names  []string

	layers []*Layer // filled on first need, with key
	key    string   // equal for two lineages that have the same layers
}

func (inv *Inventory) lineageOf(h *Host) *lineage {
	key := make([]byte, 0, 32)
	for _, group := range h.groups {
		key = binary.AppendUvarint(key, uint64(group.id))
	}
	found := inv.lineages[string(key)]
	if found == nil {
		groups := slices.DeleteFunc(withAncestors(h.groups), func(group *Group) bool { return group == inv.all })
		inv.sortByRank(groups)
		found = &lineage{groups: groups, names: groupNamesOf(groups)}
		inv.lineages[string(key)] = found
	}
	return found
}

// forgetInherited is for when the variables of groups may have changed.
func (inv *Inventory) forgetInherited() {
	clear(inv.lineages)
	clear(inv.inherited)
}

func groupNamesOf(groups []*Group) []string {
	list := slices.DeleteFunc(names(groups), func(name string) bool { return name == All })
	slices.Sort(list)
	return list
}

func (inv *Inventory) sortByRank(groups []*Group) {
	slices.SortFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(inv.depth(a), inv.depth(b)), cmp.Compare(a.Priority, b.Priority), strings.Compare(a.Name, b.Name))
	})
}

// depth is the length of the longest path down to a group.
func (inv *Inventory) depth(group *Group) int {
	depth, known := inv.depths[group]
	if !known {
		for _, parent := range group.parents {
			depth = max(depth, inv.depth(parent)+1)
		}
		inv.depths[group] = depth
	}
	return depth
}

func (inv *Inventory) everyDir() []*directory {
	return append(slices.Clip(inv.directories), inv.playbook...)
}

// inheritance returns the host's lineage with its layers filled.
func (inv *Inventory) inheritance(h *Host) (*lineage, error) {
	l := inv.lineageOf(h)
	if l.layers != nil {
		return l, nil
	}
	layers, err := inv.groupLayers(l, inv.playbook)
	if err != nil {
		return nil, err
	}
	var key []byte
	for _, layer := range layers {
		key = binary.AppendUvarint(key, uint64(inv.groupsByName[layer.Owner].id))
	}
	if slices.ContainsFunc(inv.varsPlugins, isPython) { // one layer may then stand for several groups
		key = fmt.Appendf(key, "%q", l.names)
	}
	l.layers, l.key = layers, string(key)
	return l, nil
}

// groupLayers returns all that a lineage inherits, in order of precedence.
func (inv *Inventory) groupLayers(l *lineage, playbookDirs []*directory) (_ []*Layer, err error) {
	layers := []*Layer{}
	for _, level := range inv.settings.Precedence {
		groups := l.groups
		if level.ofAll {
			groups = []*Group{inv.all}
		}
		switch level.kind {
		case InSource:
			layers = append(layers, sourceLayers(groups)...)
		case InventoryDir:
			layers, err = appendFileLayers(layers, groups, inv.directories)
		default:
			layers, err = appendFileLayers(layers, groups, playbookDirs)
		}
		if err != nil {
			return nil, err
		}
	}
	return layers, nil
}

// collect returns the layers of groups alone: first from sources, then from directories.
func collect(groups []*Group, directories []*directory) ([]*Layer, error) {
	return appendFileLayers(sourceLayers(groups), groups, directories)
}

func sourceLayers(groups []*Group) []*Layer {
	return each.Concat(groups, func(group *Group) []*Layer { return group.layers })
}

func appendFileLayers(layers []*Layer, groups []*Group, directories []*directory) (_ []*Layer, err error) {
	for _, dir := range directories {
		if layers, err = dir.appendGroupLayers(layers, groups); err != nil {
			return nil, err
		}
	}
	return layers, nil
}

func (h *Host) ownLayers(directories []*directory) (layers []*Layer, err error) {
	if h.standIn {
		return nil, nil
	}
	layers = slices.Clip(h.layers)
	for _, dir := range directories {
		if layers, err = dir.appendHostLayers(layers, h); err != nil {
			return nil, err
		}
	}
	return layers, nil
}

func (inv *Inventory) layersOf(h *Host) (inherited *lineage, own []*Layer, err error) {
	if inherited, err = inv.inheritance(h); err != nil {
		return nil, nil, err
	}
	own, err = h.ownLayers(inv.everyDir())
	return inherited, own, err
}

// Parse reads the files that hosts need, after which asking for their variables can't fail.
// Files are parsed on first need, so a vault that belongs to other hosts needs no password.
func (inv *Inventory) Parse(hosts []*Host) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	var files []*varsFile
	for _, dir := range inv.everyDir() {
		for _, h := range hosts {
			own, _ := dir.hosts.filesOf(h.Name)
			files = append(files, own...)
		}
	}
	_, _ = each.Parallel(files, func(file *varsFile) (*Layer, error) { return file.layer() })
	for _, h := range hosts { // which meets any failure again, in the order of the hosts
		if _, _, err := inv.layersOf(h); err != nil {
			return err
		}
	}
	return nil
}

// Layers returns every layer of a host's variables, lowest first.
func (inv *Inventory) Layers(h *Host) ([]*Layer, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inherited, own, err := inv.layersOf(h)
	if err != nil {
		return nil, err
	}
	return slices.Concat(inherited.layers, own), nil
}

// Split returns a host's definitions in two parts, of which own wins. Hosts with the same groups
// get the same shared dict.
func (inv *Inventory) Split(h *Host) (shared, own *value.Dict, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inherited, layers, err := inv.layersOf(h)
	if err != nil {
		return nil, nil, err
	}
	if shared = inv.inherited[inherited.key]; shared == nil {
		shared = Merge(inherited.layers, inv.settings.MergeHashes)
		inv.cachedVars += shared.Len()
		if inv.cachedVars > maxCachedVars {
			clear(inv.inherited)
			inv.cachedVars = shared.Len()
		}
		inv.inherited[inherited.key] = shared
	}
	if len(layers) == 1 {
		own = layers[0].Vars
	} else {
		own = Merge(layers, false)
	}
	if inv.settings.MergeHashes {
		own = mergeRuns(shared.Filter(func(name string, _ any) bool { return own.Has(name) }), layers, sameLevel, samePlace)
	}
	return shared, own, nil
}

// Vars returns a host's merged definitions, in a dict whose top level is the caller's to change.
func (inv *Inventory) Vars(h *Host) (*value.Dict, error) {
	shared, own, err := inv.Split(h)
	if err != nil {
		return nil, err
	}
	return Combine(shared, own, false), nil
}

// Secret returns the names of the host's variables whose value came from a vaulted file.
func (inv *Inventory) Secret(h *Host) ([]string, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inherited, own, err := inv.layersOf(h)
	if err != nil || !slices.ContainsFunc(inherited.layers, isVaulted) && !slices.ContainsFunc(own, isVaulted) {
		return nil, err
	}
	return secretNames(slices.Concat(inherited.layers, own), inv.settings.MergeHashes), nil
}

func isVaulted(layer *Layer) bool {
	return layer.Vaulted
}

// secretNames returns the names whose merged value may have a part from a vaulted layer.
func secretNames(layers []*Layer, mergeHashes bool) []string {
	first := slices.IndexFunc(layers, isVaulted)
	if first < 0 {
		return nil
	}
	isSecret := &value.Dict{}
	for _, layer := range layers[first:] {
		for name, v := range layer.Vars.All() {
			_, isDict := v.(*value.Dict)
			if layer.Vaulted || isSecret.Has(name) {
				isSecret.Set(name, layer.Vaulted || isDict && mergeHashes)
			}
		}
	}
	return each.Where(isSecret.Names(), func(name string) bool { return value.Field[bool](isSecret, name) })
}

// GroupVars returns a group's own variables, without what it inherits.
func (inv *Inventory) GroupVars(group *Group, withPlaybook bool) (*value.Dict, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	directories := inv.directories
	if withPlaybook {
		directories = inv.everyDir()
	}
	layers, err := collect([]*Group{group}, directories)
	return Merge(layers, inv.settings.MergeHashes), err
}

// HostVars returns a host's own variables, without what it inherits.
func (inv *Inventory) HostVars(h *Host) (*value.Dict, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	layers, err := h.ownLayers(inv.everyDir())
	return Merge(layers, inv.settings.MergeHashes), err
}
