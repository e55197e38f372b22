package playbook

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Prompt is one entry of vars_prompt.
type Prompt struct {
	Name    string
	Place   diag.Place
	Options Keywords
}

var promptOptions = []string{"confirm", "default", "encrypt", "name", "private", "prompt", "salt", "salt_size", "unsafe"}

// readPrompts returns every entry that has a name, and the first fault.
func readPrompts(m mapping) (prompts []Prompt, err error) {
	for _, item := range m.items("vars_prompt") {
		dict, _ := item.Value.(*value.Dict)
		options := mapping{dict, m.document, m.at("vars_prompt")}
		name := value.Field[string](dict, "name")
		if name == "" {
			err = cmp.Or(err, options.place.Errorf("each entry of vars_prompt needs a name"))
			continue
		}
		err = cmp.Or(err, options.only("vars_prompt", promptOptions))
		prompts = append(prompts, Prompt{name, options.at("name"), Keywords{}.withOwn(options)})
	}
	return prompts, err
}

// PromptDefaults returns what vars_prompt gives when there is nobody to ask.
func (p *Play) PromptDefaults() *scope.Layer {
	defaults := &value.Dict{}
	for _, prompt := range p.Prompts {
		if given := prompt.Options["default"]; given != nil && !prompt.Options.Has("encrypt") {
			defaults.Set(prompt.Name, given[0].Value)
		}
	}
	return scope.LayerOf(p.written.document, defaults)
}
