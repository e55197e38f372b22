package payload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// splitArgs turns the call's arguments into layers.
func (t *Task) splitArgs() error {
	switch base := t.call.BaseArgs.(type) {
	case nil:
	case *value.Dict, *value.Template:
		t.layers = append(t.layers, base)
	default:
		return fmt.Errorf("the args keyword takes a dict, not %s", value.TypeName(base))
	}
	switch args := t.call.Args.(type) {
	case nil:
	case *value.Dict:
		t.layers = append(t.layers, args)
	case string, value.Unsafe, *value.Template:
		if err := t.splitText(args); err != nil {
			return err
		}
	default:
		return fmt.Errorf("the arguments of %s must be a dict or text, not %s", t.call.Module, value.TypeName(args))
	}
	return refuseReserved(t.RawArgs())
}

func (t *Task) splitText(text any) error {
	parse := kv.Parse
	if t.action.freeForm {
		parse = kv.ParseCommand
	}
	pairs, err := parse(value.Str(text))
	if err != nil {
		return err
	}
	if template, trusted := text.(*value.Template); trusted {
		pairs = value.MapLeaves(pairs, func(leaf any) any {
			return value.Trusted(value.Str(leaf), template.File, template.Line)
		}).(*value.Dict)
	}
	if words, found := pairs.Get(kv.RawParams); found && !t.action.freeForm && !t.NeedsPlay() {
		if template, ok := words.(*value.Template); !ok || !strings.HasPrefix(template.Source, "{") {
			return diag.WithHint(fmt.Errorf("%s takes only name=value arguments, but there are other words", t.call.Module),
				`quote a value that holds spaces: name="two words"`)
		}
		pairs.Delete(kv.RawParams)
		t.layers = append(t.layers, words)
	}
	t.layers = append(t.layers, pairs)
	return nil
}

func refuseReserved(args *value.Dict) error {
	for name := range args.All() {
		if strings.HasPrefix(name, "_ansible_") {
			return fmt.Errorf("the argument %s is reserved for the engine", name)
		}
	}
	return nil
}

// Args returns the rendered arguments on top of the module's defaults, without those that are omitted.
func (t *Task) Args(run Run) (*value.Dict, error) {
	args, err := t.builder.defaultsFor(t.module.Names, run)
	if err != nil {
		return nil, err
	}
	for _, layer := range t.layers {
		if err := renderInto(args, layer, run.Scope, t.action.expressions); err != nil {
			return nil, err
		}
	}
	return args, refuseReserved(args)
}

// renderInto adds a layer of arguments. The names in raw are expressions, which their action evaluates.
func renderInto(args *value.Dict, layer any, variables *scope.Scope, raw []string) error {
	written, ok := layer.(*value.Dict)
	if !ok {
		rendered, err := variables.Render(layer)
		if errors.Is(err, scope.ErrOmitted) {
			return nil
		} else if err != nil {
			return fmt.Errorf("arguments: %w", err)
		}
		dict, ok := rendered.(*value.Dict)
		if !ok {
			return fmt.Errorf("arguments: the template must give a dict, not %s", value.TypeName(rendered))
		}
		for name, v := range dict.All() {
			if slices.Contains(raw, name) {
				v = computed{v}
			}
			args.Set(name, v)
		}
		return nil
	}
	for name, definition := range written.All() {
		if slices.Contains(raw, name) {
			args.Set(name, definition)
			continue
		}
		v, err := variables.Render(definition)
		if err == nil {
			args.Set(name, v)
		} else if !errors.Is(err, scope.ErrOmitted) {
			return fmt.Errorf("argument %s: %w", strings.Replace(name, kv.RawParams, "text", 1), err)
		}
	}
	return nil
}

// computed is a template's result in the place of an expression. A host may have chosen its text.
type computed struct{ value any }

// defaultsFor renders the module_defaults that apply to a module: those of its groups, then its own.
func (b *Builder) defaultsFor(names []string, run Run) (*value.Dict, error) {
	args := &value.Dict{}
	if len(run.ModuleDefaults) == 0 {
		return args, nil
	}
	entries, err := b.defaultEntries(run.ModuleDefaults)
	if err != nil {
		return nil, err
	}
	for _, ofGroup := range []bool{true, false} {
		for key, layer := range entries.All() {
			if strings.HasPrefix(key, groupPrefix) != ofGroup {
				continue
			}
			covered, err := b.coveredBy(key)
			if err == nil && layer != nil && slices.ContainsFunc(names, func(name string) bool { return slices.Contains(covered, name) }) {
				err = renderInto(args, layer, run.Scope, nil)
			}
			if err != nil {
				return nil, fmt.Errorf("module_defaults of %s: %w", key, err)
			}
		}
	}
	return args, nil
}

const groupPrefix = "group/"

// defaultEntries merges the levels of module_defaults. An inner entry replaces an outer one
// for the same module, however the two spell its name.
func (b *Builder) defaultEntries(levels []any) (*value.Dict, error) {
	entries := &value.Dict{}
	for _, level := range flatten(levels) {
		written, ok := level.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("module_defaults must be written as a dict, not %s", value.TypeName(level))
		}
		for key, layer := range written.All() {
			if covered, _ := b.coveredBy(key); len(covered) == 1 && !strings.HasPrefix(key, groupPrefix) {
				key = covered[0]
			}
			entries.Set(key, layer)
		}
	}
	return entries, nil
}

// coveredBy returns the full names of the modules that a key of module_defaults stands for.
func (b *Builder) coveredBy(key string) ([]string, error) {
	return once(&b.defaults, key, func() ([]string, error) {
		if group, ok := strings.CutPrefix(key, groupPrefix); ok {
			members, found, err := b.finder.Installation.ActionGroup(group)
			if err == nil && !found {
				err = errors.New("there is no such action group")
			}
			return members, err
		}
		if module, err := b.finder.Find(key, nil); err == nil {
			return []string{module.Name()}, nil
		}
		return nil, nil // no task can use a module that cannot be found
	})
}

// flatten replaces each list by its items, and leaves out nil.
func flatten(values []any) []any {
	var flat []any
	for _, v := range values {
		if items, ok := value.Items(v); ok {
			flat = append(flat, flatten(items)...)
		} else if v != nil {
			flat = append(flat, v)
		}
	}
	return flat
}
