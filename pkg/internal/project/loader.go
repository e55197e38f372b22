// Package project finds and reads a project's playbooks and roles, as far as they bear on variables.
// What keywords and tasks mean is left to the package that runs them.
package project

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Loader reads playbooks and roles. It is safe for concurrent use.
type Loader struct {
	config  *ansiblecfg.Config
	files   *scope.Files
	content *content.Index
}

// NewLoader returns a loader that searches where the settings say.
func NewLoader(config *ansiblecfg.Config, files *scope.Files, index *content.Index) *Loader {
	return &Loader{config: config, files: files, content: index}
}

// entry is a mapping in a document.
type entry struct {
	document *yaml11.Document
	fields   *value.Dict
	place    diag.Place
}

func (e entry) at(key string) diag.Place {
	if line := e.document.KeyLine(e.fields, key); line > 0 {
		return diag.Place{File: e.document.File, Line: line}
	}
	return e.place
}

// vars returns the layer of the entry's vars keyword, or nil.
func (e entry) vars() (*scope.Layer, error) {
	v, _ := e.fields.Get("vars")
	vars, isDict := v.(*value.Dict)
	if v != nil && !isDict {
		return nil, e.at("vars").Errorf("vars must be a mapping, not a %s", value.TypeName(v))
	}
	for key := range vars.Pairs() {
		if name, isText := key.(string); !isText || !scope.IsVariableName(name) {
			err := e.at("vars").Errorf("%s cannot be the name of a variable", value.Repr(key))
			return nil, diag.WithHint(err, "use letters, digits and _, and start with no digit")
		}
	}
	return scope.LayerOf(e.document, vars), nil
}

// item is one element of a list in a document.
type item struct {
	value any
	place diag.Place
}

// list returns a keyword's items. A single value counts as a list of one.
func (e entry) list(key string) []item {
	v, _ := e.fields.Get(key)
	if _, isList := v.(*value.List); v != nil && !isList {
		return []item{{v, e.at(key)}}
	}
	return itemsOf(e.document, v)
}

func itemsOf(document *yaml11.Document, v any) []item {
	list, isList := v.(*value.List)
	if !isList {
		return nil
	}
	items := make([]item, len(list.Items))
	for i, element := range list.Items {
		items[i] = item{element, diag.Place{File: document.File, Line: document.ItemLine(list, i)}}
	}
	return items
}

func (e entry) names(key string) []string {
	var names []string
	for _, item := range e.list(key) {
		names = append(names, value.Str(item.value))
	}
	return names
}

// builtin returns the value of a built-in action, under any of its three names.
func (e entry) builtin(action string) (any, bool) {
	for _, prefix := range []string{"", "ansible.builtin.", "ansible.legacy."} {
		if v, found := e.fields.Get(prefix + action); found {
			return v, true
		}
	}
	return nil, false
}

// renderName returns the name of a file or role. Without variables it must be plain text.
func renderName(definition any, variables *scope.Scope, at diag.Place) (string, error) {
	if value.NeedsRendering(definition) && variables != nil {
		var err error
		if definition, err = variables.Render(definition); err != nil {
			return "", diag.WithHint(err, "this name is needed before any host is known: define what it uses with -e")
		}
	}
	switch definition.(type) {
	case string, value.Unsafe, int:
		if name := strings.TrimSpace(value.Str(definition)); name != "" {
			return name, nil
		}
	}
	return "", at.Errorf("want a name, found %s", describe(definition))
}

func withDefaults(variables *scope.Scope, layers []*scope.Layer) *scope.Scope {
	if variables == nil {
		return nil
	}
	return variables.WithDefaults(layers)
}

func describe(v any) string {
	if v == nil || v == "" {
		return "nothing"
	}
	return "a " + value.TypeName(v)
}
