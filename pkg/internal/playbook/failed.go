package playbook

import (
	"maps"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// AsWritten describes the task for ansible_failed_task. Arguments that are not given are rendered,
// if there is a scope and they can be.
func (t *Task) AsWritten(args *value.Dict, s *scope.Scope) *value.Dict {
	if args == nil && t.prepared != nil && s != nil {
		args, _ = t.prepared.RenderArgs(s)
	}
	if args == nil && t.prepared != nil {
		args = t.prepared.RawArgs()
	}
	written := unsetKeywords(t.access)
	written.Update(t.Keywords.AsWritten().Filter(func(name string, _ any) bool { return written.Has(name) }))
	for _, name := range []string{"changed_when", "environment", "failed_when", "module_defaults", "until", "when"} {
		written.Set(name, scope.AsWritten(value.ListOf(t.Keywords.Definitions(name))))
	}
	resolved := t.Module
	if t.Action != "" {
		resolved = fqcn.Builtin + "." + t.Action
	}
	async, _ := written.Get("async")
	written.Update(value.DictOf(
		"name", t.Name(s), "action", t.Module, "_resolved_action", resolved, "args", scope.AsWritten(args.Clone()),
		"tags", value.ListOf(t.Tags), "collections", value.ListOf(t.Collections()), "async_val", async,
	))
	written.Update(t.Loop.asWritten())
	return written
}

// Collections returns where the task's short names are looked for, as Ansible shows it.
func (t *Task) Collections() []string {
	if len(t.collections) == 0 || slices.Contains(t.collections, fqcn.Builtin) || slices.Contains(t.collections, fqcn.Legacy) {
		return t.collections
	}
	return with(t.collections, fqcn.Legacy)
}

// asWritten takes a nil loop too.
func (l *Loop) asWritten() *value.Dict {
	control := value.DictOf(
		"loop_var", "item", "index_var", nil, "label", nil, "pause", 0.0,
		"extended", nil, "extended_allitems", true, "break_when", value.NewList(),
	)
	written := value.DictOf("loop", nil, "loop_with", nil, "loop_control", control)
	if l == nil {
		return written
	}
	control.Update(l.Control.AsWritten())
	written.Set("loop", scope.AsWritten(l.Terms.Value))
	written.Set("loop_with", pyvalue.OrNone(l.Lookup))
	return written
}

// unsetKeywords returns what ansible_failed_task shows for each keyword that a task does not set.
func unsetKeywords(defaults *record.Access) *value.Dict {
	unset := &value.Dict{}
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		if keywords[name].sites&onTask != 0 && name != "local_action" {
			unset.Set(name, nil)
		}
	}
	for _, name := range []string{"any_errors_fatal", "check_mode", "diff", "no_log"} {
		unset.Set(name, false)
	}
	method, _ := access.MethodOf(defaults.Become) // a task that needs it reports one that we lack
	unset.Update(value.DictOf(
		"connection", defaults.Connection.Type, "become", access.IsEnabled(defaults.Become), "become_method", method.Name,
		"async", 0, "throttle", 0, "timeout", 0, "poll", 15, "delay", 5.0, "vars", &value.Dict{},
	))
	return unset
}
