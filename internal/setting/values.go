package setting

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Value returns a setting with the type that Ansible gives it, and where it came from.
func (r *Row) Value(config *ansiblecfg.Config) (any, ansiblecfg.Origin, error) {
	_, origin, isSet := config.Lookup(r.Sources)
	switch {
	case r.Name == "CONFIG_FILE" && config.File() != "":
		return config.File(), origin, nil
	case !isSet && !r.hasDefault:
		return nil, origin, nil
	case !isSet && r.kind == "loose":
		if number, err := strconv.Atoi(r.Sources.Default); err == nil {
			return number, origin, nil
		}
		return r.Sources.Default == "True", origin, nil
	}
	v, err := r.typed(config, r.withHome(config))
	return v, origin, err
}

// ValueOfVariable gives the value of one of the setting's variables the setting's type.
func (r *Row) ValueOfVariable(name string, v any) (any, error) {
	if _, isList := value.Items(v); isList || v == nil || r.kind == "loose" {
		return v, nil
	}
	config, err := ansiblecfg.Load(ansiblecfg.Options{
		NoFile: true, LookupEnv: func(asked string) (string, bool) { return value.Str(v), asked == name },
	})
	if err != nil {
		return nil, err
	}
	return r.typed(config, ansiblecfg.Setting{Env: []string{name}})
}

func (r *Row) typed(config *ansiblecfg.Config, sources ansiblecfg.Setting) (any, error) {
	switch r.kind {
	case "bool":
		return config.Bool(sources)
	case "int":
		return config.Int(sources)
	case "float":
		return config.Float(sources)
	case "list":
		return value.ListOf(config.List(sources)), nil
	case "path":
		return config.Path(sources), nil
	case "paths":
		return value.ListOf(config.Paths(sources, ",")), nil
	case "search":
		return value.ListOf(config.Paths(sources, ":")), nil
	}
	return config.String(sources), nil
}

// withHome returns the sources, with Ansible's own directory filled into the default.
func (r *Row) withHome(config *ansiblecfg.Config) ansiblecfg.Setting {
	sources := r.Sources
	if below, isInHome := strings.CutPrefix(sources.Default, "{home}"); isInHome {
		sources.Default = config.Path(Of("ANSIBLE_HOME")) + below
	}
	return sources
}

// Lookup returns the value of the last of names that is defined as a variable.
type Lookup func(names ...string) (v any, defined bool, err error)

// ForHost is [Row.Value] with a host's variables on top.
func (r *Row) ForHost(config *ansiblecfg.Config, variables Lookup) (any, error) {
	v, defined, err := variables(r.Vars...)
	switch {
	case err != nil:
		return nil, err
	case defined:
		return r.ValueOfVariable(r.Vars[0], v)
	}
	v, _, err = r.Value(config)
	return v, err
}

// SearchPath returns the directories of a setting such as DEFAULT_ROLES_PATH.
func SearchPath(config *ansiblecfg.Config, name string) []string {
	return config.Paths(Named(name).withHome(config), ":")
}

// Choice returns a setting that must be one of some words.
func Choice(config *ansiblecfg.Config, name string, choices ...string) (string, error) {
	row := Named(name)
	text, origin, _ := config.Lookup(row.Sources)
	if !slices.Contains(choices, text) {
		return "", fmt.Errorf("%s: %s must be one of %s, not %q", origin, row.key(), strings.Join(choices, ", "), text)
	}
	return text, nil
}
