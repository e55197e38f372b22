package payload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// The values of the pkg_mgr and service_mgr facts that are also names of modules.
var (
	packageManagers = []string{
		"apt", "dnf", "dnf5", "yum", "apk", "apt_rpm", "homebrew", "installp", "macports", "openbsd_pkg", "opkg", "pacman",
		"pkg5", "pkgin", "pkgng", "portage", "sorcery", "svr4pkg", "swdepot", "swupd", "urpmi", "xbps", "zypper",
	}
	serviceManagers = []string{"service", "systemd", "sysvinit", "openwrt_init", "runit"}
)

func buildPackage(d *draft) error {
	use := d.text("use")
	d.drop("use")
	if isAuto(use) {
		v, _, err := d.target().Get("ansible_package_use")
		if err != nil {
			return err
		}
		use, _ = v.(string)
	}
	if isAuto(use) {
		use = d.fact("pkg_mgr")
	}
	if isAuto(use) {
		return d.chooseOnHost(value.DictOf("fact", "pkg_mgr"))
	}
	if _, err := d.helper(use); errors.Is(err, content.ErrNotFound) {
		return phrase.Errorf(phrase.NoManager, use)
	}
	return d.runBackend(use)
}

func buildService(d *draft) error {
	use := strings.ToLower(d.text("use"))
	d.drop("use")
	if isAuto(use) {
		use = d.fact("service_mgr")
	}
	if isAuto(use) {
		return d.chooseOnHost(value.DictOf("fact", "service_mgr", "otherwise", "service"))
	}
	if _, err := d.helper(use); errors.Is(err, content.ErrNotFound) {
		use = "service"
	}
	return d.runBackend(use)
}

func buildDnf(d *draft) error {
	if d.args.Has("use") && d.args.Has("use_backend") {
		return phrase.Errorf(phrase.Exclusive, "('use', 'use_backend')")
	}
	use := d.text("use") + d.text("use_backend")
	d.drop("use", "use_backend")
	if isAuto(use) || use == "yum" && d.module.Action == "dnf" {
		use = d.fact("pkg_mgr")
	}
	if use == "dnf4" || use == "yum4" {
		use = "dnf"
	}
	if !slices.Contains(d.action.backends, use) {
		return d.chooseOnHost(value.DictOf("fact", "pkg_mgr", "report", true))
	}
	return d.runBackend(use)
}

func isAuto(use string) bool {
	return use == "" || use == "auto"
}

// fact returns the name of a manager. The host reported it, so it may choose only among the action's backends.
func (d *draft) fact(name string) string {
	v, _ := d.target().Fact(name)
	manager, _ := v.(string)
	if slices.Contains(d.action.backends, manager) {
		return manager
	}
	if manager != "" && name == "service_mgr" {
		return "service"
	}
	return ""
}

// unusedArguments lists what service takes but a backend does not.
var unusedArguments = map[string][]string{"systemd": {"pattern", "runlevel", "sleep", "arguments", "args"}}

func (d *draft) defaultsOf(backend namedModule) (*value.Dict, error) {
	layers, err := d.builder.defaultLayers(backend.Names, d.ModuleDefaults)
	if err != nil {
		return nil, err
	}
	return renderLayers(layers, d.Scope, nil)
}

func (d *draft) runBackend(name string) error {
	module, err := d.legacy(name)
	if err != nil {
		return fmt.Errorf("%s cannot use %s: %w", d.call.Module, name, err)
	}
	args, err := d.defaultsOf(module)
	if err != nil {
		return err
	}
	for _, unused := range unusedArguments[name] {
		if d.args.Has(unused) {
			d.warn("ignoring " + unused + ", which " + name + " does not use")
			d.drop(unused)
		}
	}
	args.Update(d.args)
	d.args, d.job.Args = args, args
	return d.runModule(module)
}

// chooseOnHost packs every backend that is installed, since the fact that decides is not known yet.
func (d *draft) chooseOnHost(plan *value.Dict) error {
	setup, err := d.legacy("setup")
	if err != nil {
		return err
	}
	named, backends := []namedModule{setup}, &value.Dict{}
	for _, name := range d.action.backends {
		module, err := d.legacy(name)
		if err != nil || module.Style != modules.Python {
			continue // the host says so if it needs this one
		}
		defaults, err := d.defaultsOf(module)
		if err != nil {
			return err
		}
		named = append(named, module)
		backends.Set(name, value.DictOf("defaults", defaults, "unused", value.ListOf(unusedArguments[name])))
	}
	plan.Set("backends", backends)
	return d.runPython(d.action.host, plan, named...)
}

func buildAsyncStatus(d *draft) error {
	if err := d.allowOnly("jid", "mode"); err != nil {
		return err
	}
	if d.text("jid") == "" {
		return phrase.Errorf(phrase.Missing, "jid")
	}
	if !slices.Contains([]string{"", "status", "cleanup"}, d.text("mode")) {
		return errors.New("mode must be status or cleanup")
	}
	dir, err := d.asyncDir()
	if err != nil {
		return err
	}
	return d.runPlan(value.DictOf("dir", dir))
}
