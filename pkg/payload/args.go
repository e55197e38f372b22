package payload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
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
	written, areSeveral := t.call.Args.([]any) // from the action keyword
	if !areSeveral {
		written = []any{t.call.Args}
	}
	for _, args := range written {
		switch args.(type) {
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
		pairs = pyvalue.Trusted(pairs, template.File, template.Line)
	}
	if words, found := pairs.Get(kv.RawParams); found && !t.action.freeForm && !t.action.keepsWords {
		if template, ok := words.(*value.Template); !ok || !strings.HasPrefix(template.Source, "{") {
			t.flaw = diag.WithHint(phrase.Errorf(phrase.NoFreeText, t.call.Module),
				`write only name=value, and quote a value that holds spaces: name="two words"`)
		}
		pairs.Delete(kv.RawParams)
		// What is written out beats what a template gives.
		templates := 0
		if _, isTemplate := t.call.BaseArgs.(*value.Template); isTemplate {
			templates = 1
		}
		t.layers = slices.Insert(t.layers, templates, words)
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
	if t.flaw != nil {
		return nil, t.flaw
	}
	defaults, err := t.builder.defaultLayers(t.module.Names, run.ModuleDefaults)
	if err != nil {
		return nil, err
	}
	args, err := renderLayers(append(defaults, t.layers...), run.Scope, t.action.expressions)
	if err != nil {
		return nil, playaction.ArgumentError{Cause: err}
	}
	return args, refuseReserved(args)
}

// computed is a template's result. In the place of an expression it is suspect: a host may have chosen its text.
type computed struct{ value any }

// renderLayers merges layers of arguments, and renders those that won.
// The names in raw are expressions, which their action evaluates.
func renderLayers(layers []any, variables *scope.Scope, raw []string) (*value.Dict, error) {
	merged := &value.Dict{}
	for _, layer := range layers {
		if err := mergeLayer(merged, layer, variables); err != nil {
			return nil, fmt.Errorf("arguments: %w", err)
		}
	}
	args := value.NewDict(merged.Len())
	for name, v := range merged.All() {
		var err error
		switch result, isComputed := v.(computed); {
		case slices.Contains(raw, name):
		case isComputed:
			v = result.value
		default:
			v, err = scope.RenderArgument(variables, name, v)
		}
		if err == nil {
			args.Set(name, v)
		} else if !errors.Is(err, scope.ErrOmitted) {
			return nil, fmt.Errorf("argument %s: %w", strings.Replace(name, kv.RawParams, "text", 1), err)
		}
	}
	return args, nil
}

func mergeLayer(merged *value.Dict, layer any, variables *scope.Scope) error {
	if written, ok := layer.(*value.Dict); ok {
		merged.Update(written)
		return nil
	}
	rendered, err := variables.Render(layer)
	if errors.Is(err, scope.ErrOmitted) {
		return nil
	} else if err != nil {
		return err
	}
	dict, ok := rendered.(*value.Dict)
	if !ok {
		return phrase.Errorf(phrase.ArgumentsNeedDict, value.TypeName(rendered))
	}
	for name, v := range dict.All() {
		merged.Set(name, computed{v})
	}
	return nil
}
