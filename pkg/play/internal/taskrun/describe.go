package taskrun

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// This file has what action and callback plugins are both told, as fleetpipe_plugins/playbook.py reads it.

// Flags returns the run's flags under the names that ansible-playbook keeps them by.
func Flags(w *scope.World) *value.Dict {
	magic := func(name string) any { return value.Field[any](w.Magic, name) }
	return value.DictOf(
		"check", w.Check, "diff", w.Diff, "verbosity", value.Field[int](w.Magic, "ansible_verbosity"),
		"forks", magic("ansible_forks"), "subset", magic("ansible_limit"),
		"tags", magic("ansible_run_tags"), "skip_tags", magic("ansible_skip_tags"), "extra_vars", value.NewList(),
		"inventory", value.Field[any](w.Source, string(source.Inventory)),
	)
}

// Describe returns a task as it was written.
func Describe(t *playbook.Task, isHandler bool) *value.Dict {
	var role any
	if r := t.Role(); r != nil {
		role = value.DictOf("name", r.Name, "path", r.Path, "collection", r.Collection)
	}
	keywords := t.AsWritten(nil, nil)
	keywords.Delete("loop_control") // Ansible has a class for it
	return value.DictOf(
		"keywords", keywords, "file", t.Place.File, "line", t.Place.Line, "role", role,
		"builtin", t.Action, "resolved", value.Field[string](keywords, "_resolved_action"), "handler", isHandler,
	)
}
