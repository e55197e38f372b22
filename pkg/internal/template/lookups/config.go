package lookups

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

//go:embed settings.tsv
var settingsTable string

func (o Options) config(c *jinja.Call, name string, given *options) ([]any, error) {
	if given.has("plugin_type") || given.has("plugin_name") {
		return nil, errors.New("the settings of plugins are not supported")
	}
	if name == "CONFIG_FILE" {
		return []any{textOrNone(o.Config.File())}, nil
	}
	kind, setting, ok := o.findSetting(name)
	if !ok {
		unknown := fmt.Errorf("the setting %q does not exist, or is not supported", name)
		if given.choice("on_missing", "error", "warn", "skip") == "error" {
			return nil, unknown
		}
		c.Warn(unknown.Error())
		return nil, nil
	}
	v, err := o.settingValue(kind, setting)
	if given.flag("show_origin", false) {
		v = value.Tuple{v, o.originOf(setting)}
	}
	return []any{v}, err
}

func (o Options) findSetting(name string) (kind string, setting ansiblecfg.Setting, ok bool) {
	_, rest, ok := strings.Cut(settingsTable, "\n"+name+"\t")
	if !ok || strings.Contains(name, "\t") {
		return "", setting, false
	}
	row, _, _ := strings.Cut(rest, "\n")
	fields := strings.Split(row+"\t", "\t")
	setting = ansiblecfg.Setting{Env: fields[1:2], INI: fields[2:3], Default: fields[3]}
	if below, ok := strings.CutPrefix(setting.Default, "{home}"); ok {
		_, home, _ := o.findSetting("ANSIBLE_HOME")
		setting.Default = o.Config.Path(home) + below
	}
	return fields[0], setting, true
}

func (o Options) settingValue(kind string, setting ansiblecfg.Setting) (any, error) {
	if text, _, set := o.Config.Lookup(setting); text == "" && !set && kind != "list" {
		return nil, nil
	}
	switch kind {
	case "flag":
		return o.Config.Bool(setting)
	case "number":
		return o.Config.Int(setting)
	case "list":
		return value.ListOf(o.Config.List(setting)), nil
	case "path":
		return o.Config.Path(setting), nil
	case "paths":
		return value.ListOf(o.Config.Paths(setting, ",")), nil
	case "search":
		return value.ListOf(o.Config.Paths(setting, ":")), nil
	}
	return o.Config.String(setting), nil
}

func (o Options) originOf(setting ansiblecfg.Setting) string {
	switch _, origin, set := o.Config.Lookup(setting); {
	case !set:
		return "default"
	case origin.Env != "":
		return "env: " + origin.Env
	default:
		return origin.File
	}
}

func textOrNone(text string) any {
	if text == "" {
		return nil
	}
	return text
}
