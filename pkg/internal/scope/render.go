package scope

import (
	"errors"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Get returns a variable's finished value. One that comes to omit counts as not defined.
func (s *Scope) Get(name string) (v any, defined bool, err error) {
	if !s.Has(name) {
		return nil, false, nil
	}
	return definedness(s.finish(s.vars().Get(name)))
}

// Setting returns the value of the last of names that is defined. It is for the variables that
// say how a host is reached, so neither facts nor the connection's own defaults count.
func (s *Scope) Setting(names ...string) (v any, defined bool, err error) {
	return s.setting(s, names)
}

// TargetSetting is [Scope.Setting] for the host that a task runs on, which may be a delegate.
// As in Ansible, the name of an interpreter is rendered with the variables of the task's own host.
func TargetSetting(own, target *Scope, names ...string) (v any, defined bool, err error) {
	if len(names) == 1 && strings.HasSuffix(names[0], "_interpreter") {
		return own.setting(target, names)
	}
	return target.Setting(names...)
}

// setting renders in s a definition from another scope.
func (s *Scope) setting(from *Scope, names []string) (v any, defined bool, err error) {
	for _, name := range slices.Backward(names) {
		variable, at := from.stack.find(name, setsAccess)
		if at < 0 {
			continue
		}
		if variable.Secret {
			s.noteSecret(nil, variable.Value)
		}
		if record.IsPlain(variable.Value) && variable.Data {
			return jinja.Plain(variable.Value), true, nil
		}
		if v, defined, err = definedness(s.Render(variable.Value)); defined {
			return v, true, err
		}
	}
	return nil, false, nil
}

func definedness(v any, err error) (any, bool, error) {
	if errors.Is(err, ErrOmitted) {
		return nil, false, nil
	}
	return v, true, err
}

// Fact returns ansible_facts[name].
func (s *Scope) Fact(name string) (any, bool) {
	if s.host.facts == nil {
		return nil, false
	}
	return s.host.facts.namespaced().Get(name)
}

// Render returns a definition's finished value, or [ErrOmitted].
func (s *Scope) Render(definition any) (any, error) {
	return s.finish(s.render(definition))
}

func (s *Scope) render(definition any) (jinja.Result, error) {
	result, err := s.vars().Render(definition)
	if result.Secret {
		s.noteSecret(definition, nil)
	}
	return result, err
}

// Preview evaluates Jinja that has no braces around it. What fill returns stands in for each undefined part.
func (s *Scope) Preview(expression string, fill func(cause error) any) (any, error) {
	return s.finish(s.vars().Preview(expression, fill))
}

// UserWrote reports whether a template's result is text from a definition, and so no host's.
func (s *Scope) UserWrote(text string) bool {
	return s.vars().UserWrote(text)
}

// LoopsOver notes that s renders a loop's terms. Items are data, but text that stands in the terms,
// or in a definition that they read, still counts for [Scope.UserWrote] in s, its parents and its children.
func (s *Scope) LoopsOver(terms any) {
	s.rendersLoop = true
	outer := s.vars()
	outer.AlsoUserWrote(nil)
	s.trace.loopWrote = func(text string) bool {
		return outer.UserWrote(text) || value.AnyLeaf(terms, func(leaf any) bool { return leaf == text })
	}
}

// Condition evaluates one item of when, until, that and the like.
func (s *Scope) Condition(definition any) (bool, error) {
	holds, err := s.vars().Condition(definition)
	return holds, s.placed(err, "")
}

// Lookup returns the items of the loop with_NAME. The terms are not yet rendered.
func (s *Scope) Lookup(name string, terms any) ([]any, error) {
	result, err := s.vars().Loop(name, terms)
	if result.Secret {
		s.noteSecret(terms, nil)
	}
	list, err := s.finish(result, err)
	items, _ := value.Items(list)
	return items, err
}

func (s *Scope) finish(result jinja.Result, err error) (any, error) {
	if s.rendersLoop {
		s.rendersLoop, s.trace.sealedItems = false, byText(result.Sealed)
	}
	v, err := s.unpack(result, err)
	return v, s.placed(err, "")
}

func (s *Scope) unpack(result jinja.Result, err error) (any, error) {
	if result.Secret {
		s.noteSecret(nil, result.Value)
	}
	if err == nil && result.Omitted {
		err = ErrOmitted
	}
	return result.Value, err
}

// UsedSecret reports whether anything that s or a child of it has rendered drew on a secret.
func (s *Scope) UsedSecret() bool {
	return s.trace.usedSecret
}

// Secret reports whether a definition draws on a secret.
func (s *Scope) Secret(definition any) bool {
	result, _ := s.vars().Render(definition) // a failure still tells
	return result.Secret
}
