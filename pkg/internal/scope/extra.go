package scope

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const extraVarsHint = "write -e name=value, -e '{\"name\": 1}' or -e @FILE"

// ExtraVars reads the arguments of -e: pairs, a JSON or YAML mapping, or @FILE.
func (f *Files) ExtraVars(arguments []string) ([]*Layer, error) {
	var layers []*Layer
	for i, argument := range arguments {
		if argument == "" {
			continue
		}
		// The argument may hold a password, so messages name it by its position.
		label := "-e"
		if len(arguments) > 1 {
			label = fmt.Sprintf("-e #%d", i+1)
		}
		layer, err := f.extraLayer(argument, label)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

func (f *Files) extraLayer(argument, label string) (*Layer, error) {
	at := diag.Place{File: label}
	switch argument[0] {
	case '@':
		return f.Vars(pypath.ExpandUser(argument[1:]))
	case '/', '.':
		return nil, diag.WithHint(at.Wrap(errors.New("a file name needs an @ before it")), extraVarsHint)
	case '{', '[':
		parsed, err := yaml11.Parse([]byte(argument), label, f.yamlOptions())
		if err != nil {
			return nil, err
		}
		vars, ok := parsed.(*value.Dict)
		if !ok {
			return nil, diag.WithHint(at.Errorf("want a mapping, found a %s", value.TypeName(parsed)), extraVarsHint)
		}
		return &Layer{Vars: vars, File: label}, nil
	}
	pairs, err := kv.Parse(argument)
	if err != nil {
		return nil, at.Wrap(err)
	}
	if stray, found := pairs.Get(kv.RawParams); found && strings.TrimSpace(value.Str(stray)) != "" {
		f.Warn(label+": words that are not name=value set no variable", "hint", `quote a value with spaces twice: -e 'name="two words"'`)
	}
	pairs.Delete(kv.RawParams)
	return &Layer{Vars: pyvalue.Trusted(pairs, label, 0), File: label}, nil
}
