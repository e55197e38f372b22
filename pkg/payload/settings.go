package payload

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// moduleSettings returns the _ansible_ parameters that are the same for all hosts, and differ from a module's defaults.
func moduleSettings(options Options, in content.Installation) (*value.Dict, error) {
	config, settings := options.Config, &value.Dict{}
	if in.Version != "" {
		settings.Set("version", in.Version)
	}
	if in.Minor() >= 21 { // earlier modules report their arguments unasked
		settings.Set("inject_invocation", true)
	}
	if options.Verbosity > 0 {
		settings.Set("verbosity", options.Verbosity)
	}
	if facility, _, isSet := config.Lookup(setting.Of("DEFAULT_SYSLOG_FACILITY")); isSet && facility != "" {
		settings.Set("syslog_facility", facility)
	}
	special := setting.Of("DEFAULT_SELINUX_SPECIAL_FS")
	if _, _, isSet := config.Lookup(special); isSet {
		settings.Set("selinux_special_fs", value.ListOf(config.List(special)))
	}
	debug, err := config.Bool(setting.Of("DEFAULT_DEBUG"))
	if debug {
		settings.Set("debug", true)
	}
	return settings, err
}

// moduleSettings adds the parameters that a host's variables can change.
func (d *draft) moduleSettings() (*value.Dict, error) {
	for _, warning := range setting.VariableWarnings(d.Scope.Setting) {
		d.builder.warnings.Warn(d.builder.options.Log, warning)
	}
	shell, shellErr := d.setting("ansible_shell_executable")
	isQuiet, quietErr := d.hostSetting("DEFAULT_NO_TARGET_SYSLOG")
	info, infoErr := d.hostSetting("TARGET_LOG_INFO")

	settings := d.builder.settings
	tell := func(parameter string, v any) {
		settings = settings.Clone() // all hosts share the first
		settings.Set(parameter, v)
	}
	if configured, _, isSet := d.builder.options.Config.Lookup(setting.Of("DEFAULT_EXECUTABLE")); isSet {
		shell = cmp.Or(shell, configured)
	}
	if shell != "" {
		tell("shell_executable", shell)
	}
	if isQuiet == true {
		tell("no_log", true)
	}
	if info != nil && d.builder.finder.Content.Minor() >= 17 { // the modules of earlier releases refuse the parameter
		tell("target_log_info", info)
	}
	return settings, cmp.Or(shellErr, quietErr, infoErr)
}

func (d *draft) planOpenFiles(plan *value.Dict) error {
	limit, err := d.hostSetting("PYTHON_MODULE_RLIMIT_NOFILE")
	if !value.Truthy(limit) {
		return err
	}
	files, err := strconv.ParseUint(strings.TrimSpace(value.Str(limit)), 10, 62)
	if err != nil {
		return fmt.Errorf("python_module_rlimit_nofile must be a whole number, not %q", value.Str(limit))
	}
	if files > 0 {
		plan.Set("open_files", int(files))
	}
	return nil
}

func (d *draft) hostSetting(name string) (any, error) {
	return setting.Named(name).ForHost(d.builder.options.Config, d.Scope.Setting)
}

// systemFilters is where plugin_filters_cfg points by default.
const systemFilters = "/etc/ansible/plugin_filters.yml"

// rejectList holds the modules that the administrator has forbidden.
type rejectList struct {
	file  string
	names []string
}

// readRejectList passes over a file that it cannot use, with a warning, as Ansible does.
func readRejectList(options Options) rejectList {
	named := options.Config.Path(setting.Of("PLUGIN_FILTERS_CFG"))
	file := cmp.Or(named, systemFilters)
	names, err := rejectedNames(file)
	if err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
		options.Log.Warn(err.Error() + "; so plugin_filters_cfg forbids no module")
	}
	return rejectList{file, names}
}

func rejectedNames(file string) ([]string, error) {
	document, err := yaml11.Load(file, yaml11.Options{Data: true})
	if err != nil {
		return nil, err
	}
	filters, _ := document.Value.(*value.Dict)
	if version, _ := filters.Get("filter_version"); strings.TrimSpace(value.Str(version)) != "1.0" {
		return nil, diag.Place{File: file}.Errorf("filter_version must be 1.0")
	}
	items, isList := value.Items(value.Field[any](filters, "module_rejectlist"))
	if !isList {
		return nil, diag.Place{File: file}.Errorf("module_rejectlist must be a list")
	}
	return each.Map(items, func(item any) string { return content.Short(value.Str(item)) }), nil
}

// check refuses a module by any of the names that lead to it.
func (l rejectList) check(names []string) error {
	for _, name := range names {
		if short := content.Short(name); slices.Contains(l.names, short) {
			return fmt.Errorf("the module %s is forbidden by %s", short, l.file)
		}
	}
	return nil
}
