package playbook

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/record"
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
	// Projections holds a template for each name, if register is a mapping.
	Projections *scope.Layer
	Loop        *Loop
	// Tags is sorted, and includes those that were inherited.
	Tags []string
	// Gathers marks the fact gathering that opens a play.
	Gathers bool
	// Refusal says why the task cannot be run. It ends the run only if the task is reached, or is sure to be,
	// because roles keep tasks for other systems, such as Windows, behind a condition.
	Refusal error

	name     any
	call     Call
	prepared Prepared // nil if the module's name is a template, or it is refused
	include  *include
	access   *record.Access // what flags and settings say
	document *yaml11.Document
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
func (t *Task) Call(modules Modules, s *scope.Scope) (Prepared, error) {
	if t.prepared != nil {
		return t.prepared, nil
	}
	name, err := s.Render(t.moduleDefinition())
	if err != nil {
		return nil, err
	}
	call := t.call
	call.Module = value.Str(name)
	prepared, err := modules.Prepare(call)
	if err == nil && steersPlay(prepared.Builtin()) {
		err = t.Place.Errorf("%s cannot be named by a template", prepared.Builtin())
	}
	return prepared, err
}

func steersPlay(action string) bool {
	return action == playaction.Meta || playaction.IsInclude(action) || playaction.IsImport(action)
}

// task reads a task, which may yet prove to be an import.
func (x *expander) task(m mapping, outer Context) (*Task, error) {
	t := &Task{Context: outer.inside(m), Place: m.place, name: m.field("name"), access: &x.world.Access, document: m.document}
	t.Keywords = t.Keywords.withOwn(m)
	moduleKey, err := x.readCall(t, m)
	if err != nil {
		return nil, err
	}
	here := onTask
	if t.IsInclude() {
		here = onInclude
		if stray := x.strayKeyword(m); stray != "" {
			m.Dict = m.Filter(func(key string, _ any) bool { return key != stray })
			return x.task(m, outer)
		}
	}
	if outer.handlers {
		here |= onHandler
	}
	if err := x.check(m, here, func(key string) bool { return key == moduleKey || isLookupLoop(key) }); err != nil {
		return nil, err
	}
	if t.Loop, err = x.loop(m); err != nil {
		return nil, err
	}
	if err := t.readRegister(m); err != nil {
		return nil, err
	}
	switch {
	case t.Action == playaction.Meta:
		err = checkMeta(t)
	case t.include != nil:
		err = t.include.finish(t, m, outer)
	}
	return t, err
}

// strayKeyword returns, with a warning, a keyword that an include cannot take, if the settings let it pass.
func (x *expander) strayKeyword(m mapping) string {
	if x.checksIncludes || x.lenient() {
		return ""
	}
	for key := range m.All() {
		if sites := keywords[key].sites; sites&onTask != 0 && sites&onInclude == 0 {
			x.world.Files().Warn(m.at(key).Errorf("%q is not a keyword of an include, and is ignored", key).Error())
			return key
		}
	}
	return ""
}

func isLookupLoop(key string) bool {
	return strings.HasPrefix(key, "with_")
}

var loopOptions = []string{"break_when", "extended", "extended_allitems", "index_var", "label", "loop_var", "pause"}

func (x *expander) loop(m mapping) (*Loop, error) {
	var loop *Loop
	for key, terms := range m.All() {
		lookup, isLookup := strings.CutPrefix(key, "with_")
		switch {
		case !isLookup && (key != "loop" || terms == nil):
			continue
		case loop != nil:
			return nil, m.at(key).Errorf("this task has two loops")
		case terms == nil:
			return nil, m.at(key).Errorf("%s needs a value", key)
		case !isLookup:
			lookup = ""
		default:
			if err := x.world.CheckLookup(lookup); err != nil {
				return nil, m.at(key).Errorf("%s: %w", key, err)
			}
		}
		loop = &Loop{Lookup: lookup, Terms: Setting{terms, m.at(key)}}
	}
	control, err := m.child("loop_control")
	if err == nil {
		err = control.only("loop_control", loopOptions)
	}
	if err != nil || loop == nil {
		return nil, err
	}
	loop.Control = Keywords{}.withOwn(control)
	return loop, nil
}

// Meta returns what a meta task asks for.
func (t *Task) Meta() string {
	return value.Str(firstOf(t.prepared.RawArgs(), kv.RawParams))
}

func checkMeta(t *Task) error {
	switch request := t.Meta(); {
	case !slices.Contains(playaction.MetaRequests, request):
		return diag.WithHint(t.Place.Errorf("meta has no action %q", request), spell.Suggest(request, playaction.MetaRequests))
	case t.handlers && (request == playaction.FlushHandlers || request == playaction.EndRole):
		return t.Place.Errorf("a handler cannot use meta: %s", request)
	case request == playaction.EndRole && t.Role() == nil:
		return t.Place.Errorf("meta: end_role is outside any role")
	}
	return nil
}
