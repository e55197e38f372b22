package lookups

import (
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// config gives a setting, or an option of a plugin that is built in. For another plugin's, its error
// holds [setting.ErrUnknown], whatever on_missing says.
func (o Options) config(c *jinja.Call, name string, given *options) ([]any, error) {
	if given.has("plugin_type") != given.has("plugin_name") {
		return nil, errors.New("plugin_type and plugin_name must be given together")
	}
	var plugin string
	if given.has("plugin_type") {
		plugin = given.text("plugin_type", "") + "." + fqcn.Short(given.text("plugin_name", "")) + "."
	}
	row, err := setting.Find(plugin + name)
	if err != nil {
		onMissing := given.choice("on_missing", "error", "warn", "skip")
		if onMissing == "error" || !setting.HasPrefix(plugin) {
			return nil, err
		}
		if onMissing == "warn" {
			c.Warn(err.Error())
		}
		return nil, nil
	}
	v, origin, err := o.configured(c, row)
	if given.flag("show_origin", false) {
		v = value.NewList(v, origin)
	}
	return []any{v}, err
}

// configured returns a setting's value, and its origin as Ansible words it.
func (o Options) configured(c *jinja.Call, row *setting.Row) (v any, origin string, err error) {
	for _, name := range slices.Backward(row.Vars) {
		v, found, err := c.Vars().Lookup(name)
		if found && err == nil {
			v, err = c.Force(v)
		}
		if err != nil {
			return nil, "", err
		}
		if found {
			v, err = row.ValueOfVariable(name, v)
			return v, "var: " + name, err
		}
	}
	v, from, err := row.Value(o.Config)
	switch {
	case from.Env != "":
		return v, "env: " + from.Env, err
	case from.File != "":
		return v, from.File, err
	}
	return v, "default", err
}
