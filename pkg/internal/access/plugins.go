package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// FindPlugin returns the plugin of a name. For a name that has a row here, that is only a project's own, or else
// the zero Plugin.
type FindPlugin func(kind, name string, hasRow bool) (Plugin, error)

// Plugin is a connection or become plugin.
type Plugin struct {
	Name, File string
	Variables  []string // that set its options
}

// unsupportedPlugins need PowerShell, or the process in which Ansible keeps a session with a device.
var unsupportedPlugins = strings.Fields("winrm psrp runas network_cli httpapi netconf grpc persistent enable")

// findPlugin returns the plugin that serves a name, if any. lacking is the error for a name that has no row.
func (v Variables) findPlugin(kind, name string, lacking error) (Plugin, error) {
	if v.FindPlugin == nil || slices.Contains(unsupportedPlugins, strings.TrimPrefix(fqcn.Short(name), "ansible.netcommon.")) {
		return Plugin{}, lacking
	}
	return v.FindPlugin(kind, name, lacking == nil)
}

// options keep each variable under its own name, since the plugin knows how they rank.
func (p Plugin) options(into *record.Options) []option {
	return each.Map(p.Variables, func(name string) option { return option{field: entry{into, name, asGiven}, vars: name} })
}

// pluginOptions are those that we check ourselves for a connection plugin.
func pluginOptions(c *record.Connection) []option { return []option{shellType(c)} }

// applyBecomePlugin does nothing if the chosen method is one of ours.
func (v Variables) applyBecomePlugin(b *record.Become, chosen record.Become) error {
	_, lacking := MethodOf(chosen)
	p, err := v.findPlugin("become", cmp.Or(chosen.Method, methods[0].Name), lacking)
	if err != nil || p.File == "" {
		return err
	}
	b.Method, b.Plugin = p.Name, p.File
	return v.read(p.options(&b.Options))
}

// maskAll hides a plugin's options, of which any may be a secret.
func maskAll(options *record.Options, mask string) {
	for name := range options.Dict().All() {
		entry{options: options, name: name}.Mask(mask)
	}
}
