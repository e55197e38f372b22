package playbook

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Task is one call of a module or action.
type Task struct {
	Context
	Place diag.Place
	// Module is the name as it was written.
	Module string
	// Action is the short name of a module of ansible.builtin, and otherwise empty.
	Action   string
	Register string
	Loop     *Loop
	// Tags is sorted, and includes those that were inherited.
	Tags []string
	// Gathers marks the fact gathering that opens a play.
	Gathers bool
	// Refusal says why an included task cannot be run. It ends the run only if the task is reached,
	// because roles keep tasks for other systems, such as Windows, behind a condition.
	Refusal error

	name     any
	call     payload.Call
	prepared *payload.Task // nil if the module's name is a template, or it is refused
	include  *include
}

// Loop is a task's loop or with_NAME.
type Loop struct {
	Lookup string // empty for loop
	Terms  Setting
	// Control holds the options of loop_control.
	Control Keywords
}

// Title returns the name that results carry. The scope may be nil.
func (t *Task) Title(s *scope.Scope) string {
	title := t.Name(s)
	if title == "" {
		title = t.ModuleFor(s)
		if t.include != nil && t.include.role != nil {
			return title + " : " + label(t.include.role, s)
		}
	}
	if role := t.Role(); role != nil {
		return role.FullName() + " : " + title
	}
	return title
}

// Name returns the task's own name, which may be empty. The scope may be nil.
func (t *Task) Name(s *scope.Scope) string {
	if t.name == nil {
		return ""
	}
	return label(t.name, s)
}

// ModuleFor returns the module's name, rendered if it is a template. The scope may be nil.
func (t *Task) ModuleFor(s *scope.Scope) string {
	return label(t.moduleDefinition(), s)
}

func (t *Task) moduleDefinition() any {
	return value.Trusted(t.Module, t.Place.File, t.Place.Line)
}

// Call returns the module call, whose name may depend on the host.
func (t *Task) Call(builder *payload.Builder, s *scope.Scope) (*payload.Task, error) {
	if t.prepared != nil {
		return t.prepared, nil
	}
	name, err := s.Render(t.moduleDefinition())
	if err != nil {
		return nil, err
	}
	call := t.call
	call.Module = value.Str(name)
	prepared, err := builder.Prepare(call)
	if err == nil && steersPlay(prepared.Builtin()) {
		err = t.Place.Errorf("%s cannot be named by a template", prepared.Builtin())
	}
	return prepared, err
}

func steersPlay(action string) bool {
	return action == "meta" || isInclude(action) || isImport(action)
}

// AsWritten describes the task for ansible_failed_task. Arguments that are not given are rendered,
// if there is a scope and they can be.
func (t *Task) AsWritten(args *value.Dict, s *scope.Scope) *value.Dict {
	if args == nil && t.prepared != nil && s != nil {
		args, _ = t.prepared.Args(payload.Run{Scope: s})
	}
	if args == nil && t.prepared != nil {
		args = t.prepared.RawArgs()
	}
	written := unsetKeywords()
	written.Update(t.Keywords.AsWritten())
	written.Delete(t.Module)
	written.Update(value.DictOf(
		"name", t.Name(s), "action", t.Module, "args", AsWritten(args.Clone()),
		"tags", value.ListOf(t.Tags), "when", AsWritten(value.ListOf(t.Keywords.Definitions("when"))),
	))
	return written
}

// unsetKeywords returns what ansible_failed_task shows for each keyword that a task does not set.
func unsetKeywords() *value.Dict {
	unset := &value.Dict{}
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		if keywords[name].sites&onTask != 0 && name != "local_action" {
			unset.Set(name, nil)
		}
	}
	for _, name := range []string{"any_errors_fatal", "become", "check_mode", "diff", "no_log"} {
		unset.Set(name, false)
	}
	for _, name := range []string{"changed_when", "collections", "environment", "failed_when", "module_defaults", "until"} {
		unset.Set(name, value.NewList())
	}
	unset.Update(value.DictOf("async", 0, "throttle", 0, "timeout", 0, "poll", 15, "delay", 5.0, "vars", &value.Dict{}))
	return unset
}

// task reads a task, which may yet prove to be an import.
func (x *expander) task(e entry, outer Context) (*Task, error) {
	t := &Task{Context: outer.inside(e), Place: e.place}
	t.Keywords = t.Keywords.withOwn(e)
	t.name, _ = e.Get("name")
	moduleKey, err := x.readCall(t, e)
	if err != nil {
		return nil, err
	}
	here := onTask
	if isInclude(t.Action) {
		here = onInclude
	}
	if outer.handlers {
		here |= onHandler
	}
	if err := e.check(here, func(key string) bool { return key == moduleKey || isLookupLoop(key) }); err != nil {
		return nil, err
	}
	if t.Loop, err = x.loop(e); err != nil {
		return nil, err
	}
	if t.Register, err = registerName(e); err != nil {
		return nil, err
	}
	switch {
	case t.Action == "meta":
		err = checkMeta(t)
	case t.include != nil:
		err = t.include.finish(t, e, outer)
	}
	return t, err
}

func isLookupLoop(key string) bool {
	return strings.HasPrefix(key, "with_")
}

// readCall finds the module and its arguments, and returns the key that named the module.
func (x *expander) readCall(t *Task, e entry) (key string, err error) {
	t.call = payload.Call{Collections: t.collections, File: e.place.File}
	if key, err = x.moduleKey(e, t.call); err != nil {
		return "", err
	}
	t.call.Line = e.at(key).Line
	t.call.Module = key
	t.call.Args, _ = e.Get(key)
	t.call.BaseArgs, _ = e.Get("args")
	if key == "action" || key == "local_action" {
		if t.call.Module, t.call.Args, err = splitAction(t.call.Args, e.at(key)); err != nil {
			return "", err
		}
	}
	if key == "local_action" {
		t.Keywords["delegate_to"] = []Setting{{"localhost", e.at(key)}}
	}
	if t.Module = t.call.Module; value.HoldsJinja(t.Module) {
		return key, nil
	}
	if t.prepared, err = x.Builder.Prepare(t.call); x.running && errors.Is(err, payload.ErrUnsupported) {
		t.Refusal = err
		return key, nil
	} else if err != nil {
		return "", err
	}
	if t.Action = t.prepared.Builtin(); isInclude(t.Action) || isImport(t.Action) {
		err = x.readInclude(t, e)
	}
	return key, err
}

func (x *expander) moduleKey(e entry, call payload.Call) (string, error) {
	keys := slices.DeleteFunc(e.Names(), func(key string) bool {
		isKeyword := keywords[key].sites&(onTask|onHandler) != 0
		return key != "action" && key != "local_action" && (isKeyword || isLookupLoop(key))
	})
	switch len(keys) {
	case 0:
		return "", diag.WithHint(e.place.Errorf("this task names no module"), "check its indentation")
	case 1:
		return keys[0], nil
	}
	for _, key := range slices.Backward(keys) {
		call.Module = key
		if _, err := x.Builder.Prepare(call); keywords[key].sites&onTask == 0 && errors.Is(err, payload.ErrNoModule) {
			return "", e.unknownKeyword(key, onTask)
		}
	}
	err := e.at(keys[1]).Errorf("this task names two modules, %s and %s", keys[0], keys[1])
	return "", diag.WithHint(err, "start the second task with a dash, or indent the option")
}

// splitAction reads `action: module k=v` and `action: {module: name, k: v}`.
func splitAction(action any, at diag.Place) (module string, args any, err error) {
	options, isDict := action.(*value.Dict)
	if isDict {
		action, _ = options.Get("module")
	}
	text := strings.TrimSpace(source(action))
	words, err := kv.Split(text)
	if err != nil {
		return "", nil, at.Wrap(err)
	}
	if action == nil || len(words) == 0 {
		return "", nil, at.Errorf("this action names no module")
	}
	module = strings.TrimSpace(words[0])
	rest := strings.TrimSpace(strings.TrimPrefix(text, module))
	trusted := func(leaf any) any { return value.Trusted(value.Str(leaf), at.File, at.Line) }
	if !isDict {
		return module, trusted(rest), nil
	}
	inline, err := kv.Parse(rest)
	if err != nil {
		return "", nil, at.Wrap(err)
	}
	merged := options.Filter(func(name string, _ any) bool { return name != "module" && name != "args" })
	for name, v := range inline.All() {
		merged.Set(name, trusted(v))
	}
	merged.Update(value.Field[*value.Dict](options, "args"))
	return module, merged, nil
}

var loopOptions = []string{"break_when", "extended", "extended_allitems", "index_var", "label", "loop_var", "pause"}

func (x *expander) loop(e entry) (*Loop, error) {
	var loop *Loop
	for key, terms := range e.All() {
		lookup, isLookup := strings.CutPrefix(key, "with_")
		switch {
		case !isLookup && (key != "loop" || terms == nil):
			continue
		case loop != nil:
			return nil, e.at(key).Errorf("this task has two loops")
		case terms == nil:
			return nil, e.at(key).Errorf("%s needs a value", key)
		case !isLookup:
			lookup = ""
		case !x.World.HasLookup(lookup):
			err := e.at(key).Errorf("%s: there is no lookup named %s", key, lookup)
			return nil, diag.WithHint(err, "lookups that are Python plugins of a project or collection are not supported")
		}
		loop = &Loop{Lookup: lookup, Terms: Setting{terms, e.at(key)}}
	}
	control, err := e.child("loop_control")
	if err == nil {
		err = control.only("loop_control", loopOptions)
	}
	if err != nil || loop == nil {
		return nil, err
	}
	loop.Control = Keywords{}.withOwn(control)
	return loop, nil
}

// only refuses every key but the given options.
func (e entry) only(owner string, options []string) error {
	for key := range e.All() {
		if !slices.Contains(options, key) {
			return diag.WithHint(e.at(key).Errorf("%s has no option %q", owner, key), spell.Suggest(key, options))
		}
	}
	return nil
}

func registerName(e entry) (string, error) {
	v, _ := e.Get("register")
	name, _ := v.(string)
	if v != nil && !scope.IsVariableName(name) {
		err := e.at("register").Errorf("register needs a variable name, and %q is none", source(v))
		return "", diag.WithHint(err, "use letters, digits and underscores; templates are not rendered here")
	}
	return name, nil
}

var metaActions = []string{
	"clear_facts", "clear_host_errors", "end_batch", "end_host", "end_play", "end_role",
	"flush_handlers", "noop", "refresh_inventory", "reset_connection",
}

// Meta returns what a meta task asks for.
func (t *Task) Meta() string {
	request, _ := t.prepared.RawArgs().Get(kv.RawParams)
	return source(request)
}

func checkMeta(t *Task) error {
	switch request := t.Meta(); {
	case !slices.Contains(metaActions, request):
		return diag.WithHint(t.Place.Errorf("meta has no action %q", request), spell.Suggest(request, metaActions))
	case t.handlers && (request == "flush_handlers" || request == "end_role"):
		return t.Place.Errorf("a handler cannot use meta: %s", request)
	case request == "end_role" && t.Role() == nil:
		return t.Place.Errorf("meta: end_role is outside any role")
	}
	return nil
}
