package templating

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Exchange is a call that shares a host's variables with Python. They stay in Go: Python gets a handle, and
// asks for each name that the plugin reads. It is for the goroutine that owns the variables.
type Exchange struct {
	plugin.Call

	session *jinja.Session
	// held are the scopes and failed values that Python knows by handle. Handles start anywhere, so that one
	// which a plugin keeps beyond its call cannot lead to another host's variables.
	held        []any
	firstHandle int
	hasFailures bool
	fatal       error
	// useObject is nil where a plugin must give data.
	useObject func(s *jinja.Session, object *jinja.Foreign, operation string, args []any, keywords *value.Dict) (any, error)
}

// NewExchange returns a call of the Python function name, to which the caller adds Args and any further Handlers.
func NewExchange(session *jinja.Session, name string) *Exchange {
	x := &Exchange{session: session, firstHandle: int(rand.Int32() / 2)}
	x.Name, x.Types = name, x
	x.Handlers = map[string]plugin.Handler{
		"variables.has":         x.onScope(x.has),
		"variables.names":       x.onScope(x.names),
		"variables.value":       x.onScope(x.value),
		"variables.definition":  x.onScope(x.definition),
		"variables.definitions": x.onScope(x.definitions),
	}
	return x
}

// Definitions returns what Python sees as a dict of definitions, such as a lookup's variables or an action's
// task_vars. Ansible's own templar renders them.
func (x *Exchange) Definitions(vars *jinja.Vars) plugin.Tagged {
	return plugin.Tagged{Tag: "definitions", Content: x.hold(vars)}
}

// Values returns what Python sees as a dict of the variables' values. Go renders them.
func (x *Exchange) Values(vars *jinja.Vars) plugin.Tagged {
	return plugin.Tagged{Tag: "values", Content: x.hold(vars)}
}

// Caller is a [plugin.Bridge] or a [plugin.Worker].
type Caller interface {
	Do(ctx context.Context, call *plugin.Call) (any, error)
}

// Run makes the call. Afterwards Secret tells whether its outcome drew on a secret.
func (x *Exchange) Run(ctx context.Context, caller Caller) (any, error) {
	x.noteSecrets()
	result, err := caller.Do(ctx, &x.Call)
	if x.Secret {
		x.session.MarkSecret()
	}
	return result, cmp.Or(x.fatal, err)
}

func (x *Exchange) noteSecrets() {
	x.Secret = x.Secret || x.session.UsedSecret()
}

// endsEvaluation keeps an error that no plugin may swallow, such as a limit's.
func (x *Exchange) endsEvaluation(err error) error {
	x.fatal = cmp.Or(x.fatal, err)
	return err
}

func (x *Exchange) hold(v any) int {
	x.held = append(x.held, v)
	return x.firstHandle + len(x.held) - 1
}

func (x *Exchange) heldAs(handle int) (any, error) {
	if i := handle - x.firstHandle; i >= 0 && i < len(x.held) {
		return x.held[i], nil
	}
	return nil, errors.New("the plugin has kept variables from an earlier call, and those are gone")
}

// Export implements [plugin.Types]. It renders what is deferred.
func (x *Exchange) Export(v any) (any, error) {
	resolved, err := x.session.Resolve(v)
	if err != nil {
		return nil, x.endsEvaluation(err)
	}
	switch v := resolved.(type) {
	case *jinja.Undefined:
		x.hasFailures = true
		return plugin.Tagged{Tag: "failed", Content: value.NewList(x.hold(v), v.Error(), v.Missing())}, nil
	case *jinja.Vars:
		tags := map[string]string{"HostVars": "hostvars", "HostVarsVars": "host", "dict": "values"}
		return plugin.Tagged{Tag: tags[v.TypeName()], Content: x.hold(v)}, nil
	case jinja.TimeDelta:
		return plugin.Tagged{Tag: "timedelta", Content: int(v.Micros)}, nil
	case *jinja.Foreign:
		if v.State == "" {
			return nil, jinja.TypeErrorf("a plugin's %s cannot be pickled, so only its text and truth can be used", v.Type)
		}
		return plugin.Tagged{Tag: "object", Content: v.State}, nil
	case value.Object:
		return x.exportObject(v)
	}
	return resolved, nil
}

func (x *Exchange) exportObject(v value.Object) (any, error) {
	if v == jinja.Omit {
		return plugin.Tagged{Tag: "omit"}, nil
	}
	plain, err := x.session.Force(v)
	if _, still := plain.(value.Object); still {
		return nil, jinja.TypeErrorf("a value of type %s cannot be given to a Python plugin", v.TypeName())
	}
	return plain, err
}

// Import implements [plugin.Types].
func (x *Exchange) Import(tagged plugin.Tagged) (any, error) {
	number, _ := tagged.Content.(int)
	text, _ := tagged.Content.(string)
	switch tagged.Tag {
	case "handle":
		return x.heldAs(number)
	case "object":
		return x.importObject(tagged)
	case "omit":
		return jinja.Omit, nil
	case "timedelta":
		return jinja.TimeDelta{Micros: int64(number)}, nil
	case "undefined":
		return jinja.Undefinedf("%s", x.Conceal(text)), nil
	case "error":
		return jinja.Failed(errors.New(x.Conceal(text))), nil
	}
	return nil, fmt.Errorf("a plugin gave a value with the unknown tag %q", tagged.Tag)
}

func (x *Exchange) importObject(tagged plugin.Tagged) (any, error) {
	if x.useObject == nil {
		return tagged.AsData()
	}
	fields, _ := tagged.Content.(*value.Dict)
	object := &jinja.Foreign{
		Type: value.Field[string](fields, "type"), Text: value.Field[string](fields, "str"), Shown: value.Field[string](fields, "repr"),
		IsTrue: value.Field[bool](fields, "bool"), State: value.Field[string](fields, "state"),
		Tuple: value.Field[value.Tuple](fields, "tuple"), Fields: value.Field[*value.Dict](fields, "fields"),
	}
	use := x.useObject
	object.Use = func(s *jinja.Session, operation string, args []any, keywords *value.Dict) (any, error) {
		return use(s, object, operation, args, keywords)
	}
	return object, nil
}

// onScope makes a handler of a question about a variable. Plugins that its templates call go to the worker
// that is waiting, which the handler's context names.
func (x *Exchange) onScope(answer func(vars *jinja.Vars, name string) (any, error)) plugin.Handler {
	return func(ctx context.Context, args *value.Dict) (any, error) {
		held, err := x.heldAs(value.Field[int](args, "scope"))
		vars, isScope := held.(*jinja.Vars)
		if !isScope {
			return nil, cmp.Or(err, errors.New("the handle is not of variables"))
		}
		defer x.session.SetContext(x.session.Context())
		x.session.SetContext(ctx)
		defer x.noteSecrets()
		found, err := answer(vars, value.Field[string](args, "name"))
		if err != nil {
			return nil, err
		}
		return plugin.Encode(found, x)
	}
}

func (x *Exchange) has(vars *jinja.Vars, name string) (any, error) {
	_, found := vars.Definition(name)
	return found, nil
}

func (x *Exchange) names(vars *jinja.Vars, _ string) (any, error) {
	names, err := vars.Names()
	return value.ListOf(names), err
}

// value answers with a list that holds the variable's value, or is empty.
func (x *Exchange) value(vars *jinja.Vars, name string) (any, error) {
	v, found, err := vars.Lookup(name)
	if !found {
		return value.NewList(), nil
	}
	return value.NewList(v), x.endsEvaluation(err)
}

// definition answers with a list that holds the variable's definition, or is empty.
func (x *Exchange) definition(vars *jinja.Vars, name string) (any, error) {
	variable, found := vars.Definition(name)
	if !found {
		return value.NewList(), nil
	}
	if isSecret(variable) {
		x.session.MarkSecret()
	}
	return value.NewList(x.definitionOf(vars, name, variable)), nil
}

// definitions answers with all that are not secret, so that listing variables does not make a result so.
func (x *Exchange) definitions(vars *jinja.Vars, _ string) (any, error) {
	names, err := vars.Names()
	all := value.NewDict(len(names))
	for _, name := range names {
		if variable, found := vars.Definition(name); found && !isSecret(variable) {
			all.Set(name, x.definitionOf(vars, name, variable))
		}
	}
	return all, err
}

func (x *Exchange) definitionOf(vars *jinja.Vars, name string, variable jinja.Variable) any {
	if _, isScope := variable.Value.(jinja.Scope); !isScope {
		return variable.Value
	}
	found, _, _ := vars.Lookup(name) // binding a scope renders nothing, and so cannot fail
	if found == vars {
		return x.Definitions(vars)
	}
	return found
}

// isSecret leaves out a value that is still sealed: Python must ask to have it opened.
func isSecret(variable jinja.Variable) bool {
	return variable.Secret || value.AnyLeaf(variable.Value, func(leaf any) bool {
		_, opened := leaf.(jinja.Unsealed)
		return opened
	})
}
