package payload

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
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
