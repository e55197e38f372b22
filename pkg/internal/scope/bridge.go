package scope

import "github.com/fleetpipe/fleetpipe/pkg/internal/plugin"

// Bridge returns what runs the Python plugins of the host's project.
func (s *Scope) Bridge() *plugin.Bridge {
	return s.world.Bridge
}
