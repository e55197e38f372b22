package scope

import (
	"cmp"
	"os/exec"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// runConstants returns the magic variables that stay the same for a whole run.
func (w *World) runConstants() *value.Dict {
	forks, _ := w.files.config.Int(setting.Of("DEFAULT_FORKS"))
	constants := value.DictOf(
		"ansible_config_file", pyvalue.OrNone(w.files.config.File()),
		// The release whose answers we give, whichever one supplies the modules.
		"ansible_version", value.DictOf("string", "2.20.3", "full", "2.20.3", "major", 2, "minor", 20, "revision", 3),
		"ansible_check_mode", w.Check,
		"ansible_diff_mode", w.Diff,
		"ansible_forks", forks,
		"ansible_inventory_sources", value.Tuple(pyvalue.ItemsAt(w.Source, string(source.Inventory))),
		"ansible_skip_tags", value.Tuple{},
		"ansible_run_tags", value.Tuple{"all"},
		"ansible_verbosity", 0,
	)
	if source.Limit.In(w.Source) {
		constants.Set("ansible_limit", source.Limit.Of(w.Source))
	}
	constants.Update(w.Magic)
	return constants
}

// IsMagic reports whether a variable gets its value from the run, whatever defines it.
func IsMagic(w *World, name string) bool {
	return slices.Contains(w.reserved, name)
}

// controllerPython stands in for the interpreter that would have run Ansible.
func (w *World) controllerPython() string {
	if w.Content.Python != "" {
		return w.Content.Python
	}
	path, _ := exec.LookPath("python3")
	return cmp.Or(path, "/usr/bin/python3")
}

// runMagic holds the magic variables that both a task and hostvars have.
type runMagic struct {
	world *World
	dir   string
}

// Lookup implements [jinja.Scope].
func (m runMagic) Lookup(name string) (jinja.Variable, bool) {
	switch name {
	case "ansible_check_mode", "ansible_diff_mode":
		m.world.readModes.Store(true)
	case "playbook_dir":
		return data(m.dir)
	case "ansible_playbook_python":
		return data(m.world.python())
	case "groups":
		if m.world.Standalone {
			return jinja.Variable{}, false
		}
		inventory, err := m.world.inventory()
		if err != nil {
			return failure(err)
		}
		return data(inventory.Groups())
	}
	return m.world.constants.Lookup(name)
}

// Names implements [jinja.Scope].
func (m runMagic) Names() []string {
	names := append([]string{"playbook_dir", "ansible_playbook_python"}, m.world.constants.Names()...)
	if !m.world.Standalone {
		names = append(names, "groups")
	}
	return names
}

// taskMagic adds the magic variables that only a task has. A running play overrides most of them.
type taskMagic struct {
	runMagic
	scope *Scope
}

var (
	playHostNames = []string{
		"ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts", "ansible_current_hosts",
	}
	emptyListNames = []string{
		"ansible_role_names", "ansible_play_role_names", "ansible_dependent_role_names", "role_names",
		"ansible_failed_hosts", "environment",
	}
)

// Lookup implements [jinja.Scope].
func (m taskMagic) Lookup(name string) (jinja.Variable, bool) {
	switch {
	case name == "ansible_search_path":
		return data(value.ListOf(m.scope.SearchPath()))
	case name == "ansible_check_mode", name == "ansible_diff_mode":
		m.scope.trace.readFlags = true
		return m.world.constants.Lookup(name)
	case m.world.Standalone:
	case name == "hostvars":
		return m.world.hostvarsFor(m.scope.host)
	case name == "ansible_play_name":
		return data(m.scope.task.pattern())
	case slices.Contains(emptyListNames, name):
		return data(value.NewList())
	case slices.Contains(playHostNames, name):
		hosts, err := m.world.playHosts(m.scope.task.pattern())
		if err != nil {
			return failure(err)
		}
		return data(hosts)
	}
	return m.runMagic.Lookup(name)
}

// Names implements [jinja.Scope].
func (m taskMagic) Names() []string {
	names := append(m.runMagic.Names(), "ansible_search_path")
	if m.world.Standalone {
		return names
	}
	return slices.Concat(names, playHostNames, emptyListNames, []string{"ansible_play_name", "hostvars"})
}
