package bundle

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
)

// shortcuts is the launcher's package of ways to spare ansible-core's modules some work.
const shortcuts = launcher + ".shortcuts"

// shortcutFor returns the file in that package that serves a module, or "".
func shortcutFor(module *modules.Module) string {
	switch name := strings.TrimPrefix(module.Import, "ansible.modules."); name {
	case "apt", "package_facts", "service_facts":
		return name
	case "deb822_repository", "get_url", "uri":
		return "download"
	case "apt_key", "apt_repository", "hostname", "rpm_key", "setup", "systemd", "systemd_service", "unarchive":
		return "imports"
	}
	return ""
}

// shortcutMinors are the releases of ansible-core on which TestShortcutsMatchTheModules has passed.
var shortcutMinors = []int{14, 20}

// addShortcuts takes in the modules' shortcuts, and returns their names by module. They rely on Ansible's internals, so
// there are none for other releases, or if the project replaces one of ansible-core's utilities.
func (c *closure) addShortcuts(requested []*modules.Module) (map[string]string, error) {
	if !slices.Contains(shortcutMinors, c.finder.Content.Minor()) {
		return nil, nil
	}
	for name, m := range c.members {
		if !m.core && strings.HasPrefix(name, coreUtils+".") {
			return nil, nil
		}
	}
	names := map[string]string{}
	for _, module := range requested {
		name := shortcutFor(module)
		if name == "" {
			continue
		}
		names[module.Import] = name
		if err := c.addLauncher(shortcuts + "." + name); err != nil {
			return nil, err
		}
	}
	return names, nil
}
