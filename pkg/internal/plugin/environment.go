package plugin

import (
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// SearchEnv returns the environment variables that say where the plugins of inventories and templates are, as far as
// config has them. Their directories are absolute, so that they mean the same to a later stage.
func SearchEnv(config *ansiblecfg.Config) *value.Dict {
	env := &value.Dict{}
	for _, name := range []string{
		"COLLECTIONS_PATHS", "DEFAULT_FILTER_PLUGIN_PATH", "DEFAULT_TEST_PLUGIN_PATH", "DEFAULT_LOOKUP_PLUGIN_PATH",
		"DEFAULT_INVENTORY_PLUGIN_PATH", "DEFAULT_VARS_PLUGIN_PATH",
	} {
		if _, origin, _ := config.Lookup(setting.Of(name)); origin.Env != "" {
			env.Set(origin.Env, strings.Join(config.Paths(setting.Of(name), ":"), ":"))
		}
	}
	return env
}

// environment makes Python read the settings that config has, which may be those of an earlier stage.
func environment(config *ansiblecfg.Config) []string {
	env := os.Environ()
	if file := config.File(); file != "" {
		env = append(env, "ANSIBLE_CONFIG="+file)
	}
	for name, dirs := range SearchEnv(config).All() {
		env = append(env, name+"="+value.Str(dirs))
	}
	return env
}
