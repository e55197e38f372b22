package hostload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
)

// settings is what ansible.cfg and the environment say about reading an inventory.
type settings struct {
	hostdb.Settings

	plugins         []string
	ignoredEndings  []string
	ignoredPatterns []*pyre.Regexp
}

// The settings that can change what is loaded.
var (
	hashBehaviour = ansiblecfg.Defaults("hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR", "")
	precedence    = ansiblecfg.Defaults("precedence", "ANSIBLE_PRECEDENCE", "")
	groupNames    = ansiblecfg.Defaults("force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "never")
	varsPlugins   = ansiblecfg.Defaults("vars_plugins_enabled", "ANSIBLE_VARS_ENABLED", "host_group_vars")
	yamlEndings   = ansiblecfg.Defaults("yaml_valid_extensions", "ANSIBLE_YAML_FILENAME_EXT", ".yml, .yaml, .json")
	plugins       = ansiblecfg.Setting{
		Env: []string{"ANSIBLE_INVENTORY_ENABLED"}, INI: []string{"inventory.enable_plugins"},
		Default: "host_list, script, auto, yaml, ini, toml",
	}
	ignoredEndings = ansiblecfg.Setting{
		Env: []string{"ANSIBLE_INVENTORY_IGNORE"}, INI: []string{"inventory.ignore_extensions", "defaults.inventory_ignore_extensions"},
		Default: ".pyc, .pyo, .swp, .bak, ~, .rpm, .md, .txt, .rst, .orig, .cfg, .retry",
	}
	ignoredPatterns = ansiblecfg.Setting{
		Env: []string{"ANSIBLE_INVENTORY_IGNORE_REGEX"}, INI: []string{"inventory.ignore_patterns", "defaults.inventory_ignore_patterns"},
	}
	allSettings = []ansiblecfg.Setting{hashBehaviour, precedence, groupNames, varsPlugins, yamlEndings, plugins, ignoredEndings, ignoredPatterns}
)

func readSettings(config *ansiblecfg.Config) (s settings, err error) {
	if s.MergeHashes, err = config.MergesHashes(); err != nil {
		return s, err
	}
	s.Endings = append([]string{""}, config.List(yamlEndings)...)
	s.ignoredEndings = config.List(ignoredEndings)
	s.NoFolders = len(config.List(varsPlugins)) == 0
	return s, cmp.Or(
		eachItem(config, plugins, s.addPlugin),
		eachItem(config, precedence, s.addLevel),
		eachItem(config, ignoredPatterns, s.addIgnoredPattern),
		eachItem(config, groupNames, s.setGroupNames),
		eachItem(config, varsPlugins, checkVarsPlugin),
	)
}

// eachItem visits the items of a list setting. An error names the place where the setting was made.
func eachItem(config *ansiblecfg.Config, setting ansiblecfg.Setting, use func(item string) error) error {
	for _, item := range config.List(setting) {
		if err := use(item); err != nil {
			_, origin, _ := config.Lookup(setting)
			return fmt.Errorf("%s: %w", origin, err)
		}
	}
	return nil
}

func (s *settings) addPlugin(name string) error {
	s.plugins = append(s.plugins, content.Short(name))
	return nil
}

func (s *settings) addLevel(name string) error {
	level, err := hostdb.ParseLevel(name)
	s.Precedence = append(s.Precedence, level)
	return err
}

func (s *settings) addIgnoredPattern(pattern string) error {
	compiled, err := pyre.Compile(pattern, 0)
	s.ignoredPatterns = append(s.ignoredPatterns, compiled)
	return err
}

func (s *settings) setGroupNames(choice string) error {
	if s.SafeGroupNames = choice == "always" || choice == "silently"; !s.SafeGroupNames && choice != "never" && choice != "ignore" {
		return fmt.Errorf("force_valid_group_names must be never, ignore, always or silently, not %q", choice)
	}
	return nil
}

func checkVarsPlugin(name string) error {
	if content.Short(name) == "host_group_vars" {
		return nil
	}
	return content.Unsupported(content.Vars, name)
}

func (s *settings) enables(plugin string) bool {
	return slices.Contains(s.plugins, plugin)
}

// expandsHostLists reports whether advanced_host_list gets to see a list before host_list does.
func (s *settings) expandsHostLists() bool {
	i := slices.IndexFunc(s.plugins, func(plugin string) bool { return strings.HasSuffix(plugin, "host_list") })
	return i >= 0 && s.plugins[i] == "advanced_host_list"
}

// ignores reports whether an entry of an inventory folder is no source.
func (s *settings) ignores(name string) bool {
	return strings.HasPrefix(name, ".") || name == "group_vars" || name == "host_vars" || name == "vars_plugins" ||
		slices.ContainsFunc(s.ignoredEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) ||
		slices.ContainsFunc(s.ignoredPatterns, func(pattern *pyre.Regexp) bool {
			match, _ := pattern.Search(name) // a file name is too short to time out
			return match != nil
		})
}
