package hostdb

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Preview shows hosts as the sources so far describe them, for a source that builds on those.
// Groups have yet to be put under all, so most hosts don't inherit from it.
type Preview struct {
	inv         *Inventory
	directories []*directory
}

// Known is what a Preview shows of one host.
type Known struct {
	Definitions *value.Dict
	Secret      []string
	GroupNames  []string
}

// Preview returns a view that includes the group_vars and host_vars in dirs.
func (b Builder) Preview(dirs []string, o yaml11.Options) (Preview, error) {
	p := Preview{inv: b.inv}
	for _, dir := range dirs {
		var err error
		if p.directories, err = b.inv.appendDir(p.directories, dir, o); err != nil {
			return Preview{}, err
		}
	}
	for _, dir := range p.directories {
		dir.runs = func(sources.VarsPlugin) bool { return true }
	}
	return p, nil
}

// Host returns what is known of a host now.
func (p Preview) Host(host *Host) (Known, error) {
	groups := withAncestors(host.groups)
	p.inv.sortByRank(groups)
	layers, err := collect(groups, p.directories)
	if err != nil {
		return Known{}, err
	}
	own, err := host.ownLayers(p.directories)
	layers = append(layers, own...)
	merges := p.inv.settings.MergeHashes
	return Known{Merge(layers, merges), secretNames(layers, merges), groupNamesOf(groups)}, err
}
