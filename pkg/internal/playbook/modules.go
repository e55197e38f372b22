package playbook

import (
	"errors"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Modules is what the loader needs to know about modules.
type Modules interface {
	// Prepare finds a call's module and splits its arguments. Its error wraps [content.ErrNotFound]
	// or [content.ErrUnsupported] if one of them is the cause.
	Prepare(Call) (Prepared, error)
}

// Call is a module call as it was written.
type Call struct {
	Module      string
	Args        any      // nil, a mapping, text, or an []any of those, of which the last wins
	BaseArgs    any      // the args keyword, which Args overrides
	Collections []string // where to look for a short name first
	File        string
	Line        int
}

// layers returns all that gives the call arguments, weakest first.
func (c Call) layers() []any {
	if several, ok := c.Args.([]any); ok {
		return append([]any{c.BaseArgs}, several...)
	}
	return []any{c.BaseArgs, c.Args}
}

// Prepared is a call whose module has been found.
type Prepared interface {
	// Builtin returns the module's short name if it is one of ansible-core's, or else "".
	Builtin() string
	// RawArgs returns the arguments that are written out, before any rendering.
	RawArgs() *value.Dict
	// RenderArgs returns the arguments' values.
	RenderArgs(*scope.Scope) (*value.Dict, error)
}

// prepare reads imports itself, since they are the loader's work and need no module.
func (l *Loader) prepare(call Call) (Prepared, error) {
	action := fqcn.Short(call.Module)
	if !playaction.IsImport(action) {
		return l.modules.Prepare(call)
	}
	at, args := diag.Place{File: call.File, Line: call.Line}, &value.Dict{}
	for _, written := range call.layers() {
		var err error
		dict, _ := written.(*value.Dict)
		switch written.(type) {
		case nil, *value.Dict:
		case string, value.Unsafe, *value.Template:
			dict, err = keyValues(value.Str(written), at)
		default:
			err = at.Errorf("the arguments of %s must be a mapping or text, not %s", action, describe(written))
		}
		if err != nil {
			return nil, err
		}
		args.Update(dict)
	}
	return importCall{action, args}, nil
}

// callKey is equal for the uses of a written task that must find the same module.
// So all uses of a role or task file share the work of finding its modules.
type callKey struct {
	task        *value.Dict
	collections string
}

// keyValues reads name=value pairs, whose values may be templates.
func keyValues(text string, at diag.Place) (*value.Dict, error) {
	pairs, err := kv.Parse(text)
	return pyvalue.Trusted(pairs, at.File, at.Line), at.Wrap(err)
}

// importCall is import_tasks or import_role.
type importCall struct {
	action string
	args   *value.Dict
}

func (c importCall) Builtin() string      { return c.action }
func (c importCall) RawArgs() *value.Dict { return c.args }

func (c importCall) RenderArgs(s *scope.Scope) (*value.Dict, error) {
	rendered, err := s.Render(c.args)
	args, _ := rendered.(*value.Dict)
	return args, err
}

// readCall finds the module and its arguments, and returns the key that named the module.
func (x *expander) readCall(t *Task, m mapping) (key string, err error) {
	if key, err = x.moduleKey(m, t.collections); err != nil {
		return "", err
	}
	t.call = Call{Module: key, Args: m.field(key), BaseArgs: m.field("args"), Collections: t.collections, File: m.place.File, Line: m.at(key).Line}
	if key == "action" || key == "local_action" {
		if t.call.Module, t.call.Args, err = splitAction(t.call.Args, m.at(key)); err != nil {
			return "", err
		}
	}
	if key == "local_action" {
		t.Keywords = t.Keywords.with(mapping{Dict: value.DictOf("delegate_to", "localhost"), place: m.at(key)})
	}
	t.Module = t.call.Module
	if value.HoldsJinja(t.Module) {
		return key, nil
	}
	t.prepared, err = x.calls.Get(callKey{m.Dict, strings.Join(t.collections, " ")}, func() (Prepared, error) { return x.prepare(t.call) })
	if errors.Is(err, content.ErrUnsupported) && (x.running || !errors.Is(err, plugin.ErrUnavailable)) {
		t.Refusal = err
		return key, nil
	}
	if err != nil {
		return "", err
	}
	t.Action = t.prepared.Builtin()
	if playaction.IsInclude(t.Action) || playaction.IsImport(t.Action) {
		err = x.readInclude(t, m)
	}
	return key, err
}

func (x *expander) moduleKey(m mapping, collections []string) (string, error) {
	if x.lenient() {
		return importKey(m), nil
	}
	keys := slices.DeleteFunc(m.Names(), func(key string) bool {
		isKeyword := keywords[key].sites&(onTask|onHandler) != 0
		return key != "action" && key != "local_action" && (isKeyword || isLookupLoop(key))
	})
	switch len(keys) {
	case 0:
		return "", diag.WithHint(m.place.Errorf("this task names no module"), "check its indentation")
	case 1:
		return keys[0], nil
	}
	for _, key := range slices.Backward(keys) {
		_, err := x.prepare(Call{Module: key, Collections: collections, File: m.place.File})
		if keywords[key].sites&onTask == 0 && errors.Is(err, content.ErrNotFound) {
			return "", m.unknownKeyword(key, onTask)
		}
	}
	err := m.at(keys[1]).Errorf("this task names two modules, %s and %s", keys[0], keys[1])
	return "", diag.WithHint(err, "start the second task with a dash, or indent the option")
}

// splitAction reads `action: module k=v` and `action: {module: name, k: v}`.
func splitAction(action any, at diag.Place) (module string, args any, err error) {
	options, isDict := action.(*value.Dict)
	if isDict {
		action, _ = options.Get("module")
	}
	text := strings.TrimSpace(value.Str(action))
	words, err := kv.Split(text)
	if err != nil {
		return "", nil, at.Wrap(err)
	}
	if action == nil || len(words) == 0 {
		return "", nil, at.Errorf("this action names no module")
	}
	module = strings.TrimSpace(words[0])
	rest := value.Trusted(strings.TrimSpace(strings.TrimPrefix(text, module)), at.File, at.Line)
	if !isDict {
		return module, rest, nil
	}
	nested, _ := options.Get("args")
	return module, []any{options.Filter(func(name string, _ any) bool { return name != "module" && name != "args" }), rest, nested}, nil
}
