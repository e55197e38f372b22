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
func (p *playRun) ask() (*scope.Layer, error) {
	if len(p.play.Prompts) == 0 || p.interrupted() {
		return nil, nil
	}
	extra, err := p.world.Scope("", nil)
	if err != nil {
		return nil, err
	}
	k, err := p.reader()
	if err != nil {
		return nil, err
	}
	answers := &scope.Layer{Vars: &value.Dict{}}
	for _, prompt := range p.play.Prompts {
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

func (p *playRun) answer(prompt playbook.Prompt, options *playbook.Reader) (any, error) {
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

func (p *playRun) typed(prompt playbook.Prompt, options *playbook.Reader) (string, error) {
	hasDefault := options.Value("default") != nil
	switch {
	case p.Prompt == nil && hasDefault:
		p.warn(prompt.Place, "there is no terminal to ask on, so "+prompt.Name+" gets its default")
		return "", nil
	case p.Prompt == nil:
		return "", diag.WithHint(fmt.Errorf("there is no terminal to ask for %s on", prompt.Name), "pass -e "+prompt.Name+"=VALUE")
	}
	question, private := cmp.Or(options.Text("prompt"), prompt.Name), options.Bool("private", true)
	if hasDefault {
		question += " [" + options.Text("default") + "]"
	}
	for {
		answer, err := p.Prompt(question+": ", private)
		if err != nil || !options.Bool("confirm", false) {
			return answer, err
		}
		if again, err := p.Prompt("confirm "+question+": ", private); err != nil || again == answer {
			return answer, err
		}
		p.options.Vars.Log.Warn("the two answers differ")
	}
}
