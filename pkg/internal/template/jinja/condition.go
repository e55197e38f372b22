package jinja

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Condition evaluates one item of when, until or the like. It must give a boolean.
// A string is an expression that the user wrote; so is a *value.Template unless it is all {{ }}.
func (v *Vars) Condition(definition any) (bool, error) {
	place := placeOf(definition)
	result, err := v.finish(func() (any, error) { return v.condition(definition, place) })
	if err != nil {
		return false, err
	}
	if holds, ok := result.Value.(bool); ok {
		return holds, nil
	}
	err = place.Errorf("this condition gives %s. %s", value.TypeName(result.Value), phrase.NotBoolean)
	return value.Truthy(result.Value) && v.allowsBroken(), v.broken(err, "add a test or a filter, such as `is truthy`, `| bool` or `| length > 0`")
}

func (v *Vars) allowsBroken() bool {
	return v.session.engine.options.AllowBrokenConditionals
}

// broken returns the error for a condition that Ansible took before 2.19, or only warns of it if such are allowed.
func (v *Vars) broken(err error, advice string) error {
	if !v.allowsBroken() {
		return diag.WithHint(err, advice+"; allow_broken_conditionals = true in ansible.cfg lets older roles run as they are")
	}
	if engine := v.session.engine; !engine.options.NoDeprecations {
		engine.warn(strings.TrimSuffix(err.Error(), ".") + "; only allow_broken_conditionals lets it pass")
	}
	return nil
}

func (v *Vars) condition(definition any, place diag.Place) (any, error) {
	switch definition.(type) {
	case value.Unsafe:
		return nil, phrase.Errorf("a condition that is !unsafe text is an %s", phrase.Untrusted)
	case nil:
		return true, nil
	case string, *value.Template:
	default:
		return v.bindAnonymous(definition), nil
	}
	source := strings.TrimFunc(value.Str(definition), pytext.IsSpace)
	if source == "" {
		return true, v.broken(place.Errorf("a condition cannot be empty"), "remove it")
	}
	if !isAllTemplate(source) {
		return v.evaluate(source, inCondition, place)
	}
	result, err := v.session.Resolve(v.bindAnonymous(&value.Template{Source: source, File: place.File, Line: place.Line}))
	text, isText := result.(string)
	if err == nil && v.allowsBroken() && (result == nil || isText && strings.TrimFunc(text, pytext.IsSpace) == "") {
		return v.condition("", place)
	}
	if !isText {
		return result, err
	}
	if !v.UserWrote(text) {
		err := place.Errorf("the condition's template gives text, which is data: an %s is not evaluated", phrase.Untrusted)
		return nil, diag.WithHint(err, "write the condition without {{ }}")
	}
	return v.evaluate(text, inCondition, place)
}

func isAllTemplate(source string) bool {
	return strings.HasPrefix(source, headerMark) ||
		(strings.HasPrefix(source, "{{") || strings.HasPrefix(source, "{%") || strings.HasPrefix(source, "{#")) &&
			(strings.HasSuffix(source, "}}") || strings.HasSuffix(source, "%}") || strings.HasSuffix(source, "#}"))
}

// writtenScope is a Scope that can look up how the user's files define a variable which it holds as data.
type writtenScope interface {
	WrittenDefinition(name string) (definition any)
}

// UserWrote reports whether text stands, as it is, in a definition that has been read. Only such
// text may be evaluated: what a host reported never is.
func (v *Vars) UserWrote(text string) bool {
	holds := func(definition any) bool {
		return value.AnyLeaf(definition, func(leaf any) bool { return leaf == text })
	}
	for _, e := range v.entries {
		if !e.found || !holds(e.Value) {
			continue
		}
		if written, ok := v.scope.(writtenScope); !e.Data || ok && holds(written.WrittenDefinition(e.name)) {
			return true
		}
	}
	return v.alsoWrote != nil && v.alsoWrote(text)
}

// AlsoUserWrote makes UserWrote hold for any text for which wrote does.
func (v *Vars) AlsoUserWrote(wrote func(text string) bool) {
	v.alsoWrote = wrote
}
