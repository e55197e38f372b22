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

func buildPackage(s *step) error {
	use := s.text("use")
	s.drop("use")
	if isAuto(use) {
		v, _, err := s.target().Get("ansible_package_use")
		if err != nil {
			return err
		}
		use, _ = v.(string)
	}
	if isAuto(use) {
		use = s.fact("pkg_mgr")
	}
	if isAuto(use) {
		return s.chooseOnHost(value.DictOf("fact", "pkg_mgr"))
	}
	if _, err := s.helper(use); errors.Is(err, content.ErrNotFound) {
		return phrase.Errorf(phrase.NoManager, use)
	}
	return s.runBackend(use)
}

func buildService(s *step) error {
	use := strings.ToLower(s.text("use"))
	s.drop("use")
	if isAuto(use) {
		use = s.fact("service_mgr")
	}
	if isAuto(use) {
		return s.chooseOnHost(value.DictOf("fact", "service_mgr", "otherwise", "service"))
	}
	if _, err := s.helper(use); errors.Is(err, content.ErrNotFound) {
		use = "service"
	}
	return s.runBackend(use)
}

func buildDnf(s *step) error {
	if s.args.Has("use") && s.args.Has("use_backend") {
		return phrase.Errorf(phrase.Exclusive, "('use', 'use_backend')")
	}
	use := s.text("use") + s.text("use_backend")
	s.drop("use", "use_backend")
	if isAuto(use) || use == "yum" && s.module.Action == "dnf" {
		use = s.fact("pkg_mgr")
	}
	if use == "dnf4" || use == "yum4" {
		use = "dnf"
	}
	if !slices.Contains(s.action.backends, use) {
		return s.chooseOnHost(value.DictOf("fact", "pkg_mgr", "report", true))
	}
	return s.runBackend(use)
}

func isAuto(use string) bool {
	return use == "" || use == "auto"
}

// fact returns the name of a manager. The host reported it, so it may choose only among the action's backends.
func (s *step) fact(name string) string {
	v, _ := s.target().Fact(name)
	manager, _ := v.(string)
	if slices.Contains(s.action.backends, manager) {
		return manager
	}
	if manager != "" && name == "service_mgr" {
		return "service"
	}
	return ""
}

// unusedArguments lists what service takes but a backend does not.
func unusedArguments(backend string) []string {
	if backend == "systemd" {
		return []string{"pattern", "runlevel", "sleep", "arguments", "args"}
	}
	return nil
}

func (s *step) defaultsOf(backend namedModule) (*value.Dict, error) {
	layers, err := s.builder.defaultLayers(backend.Names, s.ModuleDefaults)
	if err != nil {
		return nil, err
	}
	return renderLayers(layers, s.Scope, nil)
}

func (s *step) runBackend(name string) error {
	module, err := s.legacy(name)
	if err != nil {
		return fmt.Errorf("%s cannot use %s: %w", s.call.Module, name, err)
	}
	args, err := s.defaultsOf(module)
	if err != nil {
		return err
	}
	for _, unused := range unusedArguments(name) {
		if s.args.Has(unused) {
			s.warn("ignoring " + unused + ", which " + name + " does not use")
			s.drop(unused)
		}
	}
	args.Update(s.args)
	s.args, s.job.Args = args, args
	return s.runModule(module)
}

// chooseOnHost packs every backend that is installed, since the fact that decides is not known yet.
func (s *step) chooseOnHost(plan *value.Dict) error {
	setup, err := s.legacy("setup")
	if err != nil {
		return err
	}
	named, backends := []namedModule{setup}, &value.Dict{}
	for _, name := range s.action.backends {
		module, err := s.legacy(name)
		if err != nil || module.Style != modules.Python {
			continue // the host says so if it needs this one
		}
		defaults, err := s.defaultsOf(module)
		if err != nil {
			return err
		}
		named = append(named, module)
		backends.Set(name, value.DictOf("defaults", defaults, "unused", value.ListOf(unusedArguments(name))))
	}
	plan.Set("backends", backends)
	return s.runPython(s.action.host, plan, named...)
}

func buildAsyncStatus(s *step) error {
	if err := s.allowOnly("jid", "mode"); err != nil {
		return err
	}
	if s.text("jid") == "" {
		return phrase.Errorf(phrase.Missing, "jid")
	}
	if !slices.Contains([]string{"", "status", "cleanup"}, s.text("mode")) {
		return errors.New("mode must be status or cleanup")
	}
	dir, err := s.asyncDir()
	if err != nil {
		return err
	}
	return s.runHelpers(value.DictOf("dir", dir))
}
