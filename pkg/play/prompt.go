package play

import (
	"cmp"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/pwhash"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// ask gets the answers to vars_prompt, but for the names that extra variables have settled.
func (p *runningPlay) ask() (*scope.Layer, error) {
	if len(p.source.Prompts) == 0 {
		return nil, nil
	}
	extra, err := p.run.world.Scope("", nil)
	if err != nil {
		return nil, err
	}
	k, err := p.reader()
	if err != nil {
		return nil, err
	}
	answers := &scope.Layer{Vars: &value.Dict{}}
	for _, prompt := range p.source.Prompts {
		if extra.Has(prompt.Name) {
			continue
		}
		options := &playbook.Reader{Keywords: prompt.Options, Scope: k.Scope}
		answer, err := p.answer(prompt, options)
		if err = cmp.Or(options.Err, prompt.Place.Wrap(err)); err != nil {
			return nil, err
		}
		answers.Vars.Set(prompt.Name, answer)
		answers.Secret = answers.Secret || options.Bool("private", true)
	}
	return answers, nil
}

func (p *runningPlay) answer(prompt playbook.Prompt, options *playbook.Reader) (any, error) {
	answer, err := p.typed(prompt, options)
	if err != nil {
		return nil, err
	}
	answer = cmp.Or(answer, options.Text("default"))
	if scheme := options.Text("encrypt"); scheme != "" {
		return pwhash.Hash(answer, scheme, pwhash.Options{Salt: options.Text("salt"), SaltSize: options.Int("salt_size", 0)})
	}
	if options.Bool("unsafe", false) {
		return answer, nil
	}
	return value.Trusted(answer, prompt.Place.File, prompt.Place.Line), nil
}

func (p *runningPlay) typed(prompt playbook.Prompt, options *playbook.Reader) (string, error) {
	hasDefault := options.Value("default") != nil
	switch {
	case p.run.runtime.Prompt == nil && hasDefault:
		p.run.warn(prompt.Place, "there is no terminal to ask on, so "+prompt.Name+" gets its default")
		return "", nil
	case p.run.runtime.Prompt == nil:
		return "", diag.WithHint(fmt.Errorf("there is no terminal to ask for %s on", prompt.Name), "pass -e "+prompt.Name+"=VALUE")
	}
	question, private := cmp.Or(options.Text("prompt"), prompt.Name), options.Bool("private", true)
	if hasDefault {
		question += " [" + options.Text("default") + "]"
	}
	for {
		answer, err := p.run.runtime.Prompt(question+": ", private)
		if err != nil || !options.Bool("confirm", false) {
			return answer, err
		}
		if again, err := p.run.runtime.Prompt("confirm "+question+": ", private); err != nil || again == answer {
			return answer, err
		}
		p.run.playbook.options.Vars.Log.Warn("the two answers differ")
	}
}
