package scope

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// mergedRanks returns the first and last rank that have a part in a variable's stored definition.
func (s *Scope) mergedRanks(name string, winner int) (lowest, highest rank) {
	lowest, highest = s.stack.sources[winner].rank, s.stack.sources[winner].rank
	for i := winner; i >= 0 && s.stack.files.mergesHashes; i-- {
		r := s.stack.sources[i]
		if !isStored(r.rank) {
			continue
		}
		variable, found := r.Lookup(name)
		if _, isDict := variable.Value.(*value.Dict); found && !isDict {
			break
		}
		if found {
			lowest = r.rank
		}
	}
	if low, high := spanOf(s.host.merged, name); low != high && high >= lowest {
		lowest = min(lowest, low)
	}
	return lowest, highest
}

func spanOf(merged *value.Dict, name string) (lowest, highest rank) {
	span := value.Field[*value.Dict](merged, name)
	if span == nil {
		return 0, 0
	}
	for r := range rankExtra + 1 {
		switch r.String() {
		case value.Field[string](span, "from"):
			lowest = r
		case value.Field[string](span, "to"):
			highest = r
		}
	}
	return lowest, highest
}

// refuseLateParts refuses a definition that belongs between the parts of a merged one.
func (s *Scope) refuseLateParts() error {
	for name := range s.host.merged.All() {
		lowest, highest := spanOf(s.host.merged, name)
		if _, at := s.stack.find(name, func(r rank) bool { return lowest <= r && r < highest }); at >= 0 {
			return mergedError(name, "a part from "+s.stack.sources[at].rank.String()+" comes too late")
		}
	}
	return nil
}

// withoutMerged replaces the variables that hold one host's parts, so that no other host gets them.
func withoutMerged(layers []*Layer, merged *value.Dict) []*Layer {
	failures := &value.Dict{}
	for name := range merged.All() {
		if _, highest := spanOf(merged, name); highest == rankExtra {
			failures.Set(name, jinja.Failed(mergedError(name, "hostvars cannot give it")))
		}
	}
	return append(layers, dataLayer(failures))
}

func mergedError(name, consequence string) error {
	return diag.WithHint(fmt.Errorf("an earlier stage merged the dict %s, so %s", name, consequence),
		"with hash_behaviour=merge, give all roles, files and extra vars to one stage")
}
