package hostload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/sources"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
)

// settings is what ansible.cfg and the environment say about reading an inventory.
type settings struct {
	hostdb.Settings

	repeatedKeys    string
	plugins         []string
	sourceEndings   []string // of the inventories that may be YAML
	ignoredEndings  []string
	ignoredPatterns []*pyre.Regexp
}

// The settings that can change what is loaded.
var (
	hashBehaviour   = setting.Of("DEFAULT_HASH_BEHAVIOUR")
	precedence      = setting.Of("VARIABLE_PRECEDENCE")
	groupNames      = setting.Of("TRANSFORM_INVALID_GROUP_CHARS")
	varsPlugins     = setting.Of("VARIABLE_PLUGINS_ENABLED")
	yamlEndings     = setting.Of("YAML_FILENAME_EXTENSIONS")
	sourceEndings   = setting.Of("inventory.yaml.yaml_extensions")
	plugins         = setting.Of("INVENTORY_ENABLED")
	ignoredEndings  = setting.Of("INVENTORY_IGNORE_EXTS")
	ignoredPatterns = setting.Of("INVENTORY_IGNORE_PATTERNS")
	allSettings     = []ansiblecfg.Setting{
		hashBehaviour, precedence, groupNames, varsPlugins, yamlEndings, sourceEndings, plugins, ignoredEndings, ignoredPatterns,
		setting.Of("DUPLICATE_YAML_DICT_KEY"), setting.Of("RUN_VARS_PLUGINS"), setting.Of("vars.host_group_vars.stage"),
	}
)

func readSettings(config *ansiblecfg.Config) (s settings, err error) {
	if s.MergeHashes, err = config.MergesHashes(); err != nil {
		return s, err
	}
	if s.repeatedKeys, err = yaml11.RepeatedKeys(config); err != nil {
		return s, err
	}
	s.Endings = append([]string{""}, config.List(yamlEndings)...)
	s.sourceEndings = append([]string{""}, config.List(sourceEndings)...)
	s.ignoredEndings, s.plugins = config.List(ignoredEndings), each.Map(config.List(plugins), fqcn.Short)
	s.NoDirs = !slices.ContainsFunc(config.List(varsPlugins), sources.IsBuiltinName)
	if _, _, isSet := config.Lookup(precedence); isSet { // the default is left out of an inventory's digest
		err = eachItem(config, precedence, s.addLevel)
	}
	return s, cmp.Or(
		err,
		eachItem(config, ignoredPatterns, s.addIgnoredPattern),
		eachItem(config, groupNames, s.setGroupNames),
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

func (s *settings) enables(plugin string) bool {
	return slices.Contains(s.plugins, plugin)
}

// expandsHostLists reports whether advanced_host_list gets to see a list before host_list does.
func (s *settings) expandsHostLists() bool {
	i := slices.IndexFunc(s.plugins, func(plugin string) bool { return strings.HasSuffix(plugin, "host_list") })
	return i >= 0 && s.plugins[i] == "advanced_host_list"
}

// ignores reports whether an entry of an inventory directory is no source.
func (s *settings) ignores(name string) bool {
	return strings.HasPrefix(name, ".") || name == "group_vars" || name == "host_vars" || name == "vars_plugins" ||
		slices.ContainsFunc(s.ignoredEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) ||
		slices.ContainsFunc(s.ignoredPatterns, func(pattern *pyre.Regexp) bool {
			match, _ := pattern.Search(name) // a file name is too short to time out
			return match != nil
		})
}
