package cli

import (
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/plugins"
)

// Plugins is the mix-in for the Python plugins of projects and collections.
type Plugins struct {
	Allowed       bool     `name:"plugins" negatable:"" default:"true" group:"Plugins" help:"Start Python here when a project's or a collection's plugin is needed."`
	PluginTimeout Duration `default:"120" group:"Plugins" placeholder:"SECONDS" help:"How long one call of a filter, test, lookup, inventory, vars, cache or callback plugin may take (120)."`

	runtime *plugins.Runtime
}

// Python returns what runs the plugins, or nil if they are forbidden. It is closed when the command's Run returns.
func (p *Plugins) Python() *plugins.Runtime {
	return p.runtime
}

func (p *Plugins) openPlugins() *plugins.Runtime {
	if p.Allowed {
		p.runtime = &plugins.Runtime{Timeout: time.Duration(p.PluginTimeout)}
	}
	return p.runtime
}
