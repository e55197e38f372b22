package payload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildFail(d *draft) error {
	if unknown := d.unknownArguments("msg"); len(unknown) > 0 {
		return diag.WithHint(phrase.Errorf(phrase.InvalidOptions, d.call.Module, strings.Join(unknown, ",")), "it takes only msg")
	}
	return d.finish("failed", true, "msg", d.argumentOr(phrase.FailedOnRequest, "msg"))
}

func buildAssert(d *draft) error {
	options := argspec.Read(d.args)
	options.Bool("quiet", false) // only for the display
	if err := errors.Join(d.allowOnly("that", "fail_msg", "msg", "success_msg", "quiet"), options.Err); err != nil {
		return err
	}
	failure, success := d.argumentOr(phrase.AssertFailed, "msg", "fail_msg"), d.argumentOr(phrase.AssertPassed, "success_msg")
	if !isMessage(failure) || !isMessage(success) {
		return errors.New("fail_msg and success_msg must be text or a list of texts")
	}
	that, _ := d.args.Get("that")
	if that == nil {
		return phrase.Errorf(phrase.Missing, "that")
	}
	if result, ok := that.(computed); ok {
		that = result.value
		if value.AnyLeaf(that, func(leaf any) bool { text, isText := leaf.(string); return isText && !d.Scope.UserWrote(text) }) {
			return phrase.Errorf("a condition that a template made is an %s", phrase.Untrusted)
		}
	}
	for _, condition := range d.conditions(that) {
		holds, err := d.Scope.Condition(condition)
		if err != nil {
			return fmt.Errorf("%s: %w", phrase.BadCondition, err)
		}
		if !holds {
			return d.finish("failed", true, "evaluated_to", false, "assertion", d.shown(condition), "msg", failure)
		}
	}
	return d.finish("changed", false, "msg", success)
}

// conditions lists what an assertion tests. A template that gives a list becomes one template
// for each item, so that the scope can still tell the user's text from a host's.
func (d *draft) conditions(that any) []any {
	expression, isTemplate := soleExpression(that)
	if !isTemplate {
		return flatten([]any{that})
	}
	rendered, _ := d.Scope.Render(that) // an error comes again from the condition
	items, isList := value.Items(rendered)
	if !isList {
		return []any{that}
	}
	conditions := make([]any, len(items))
	for i := range items {
		conditions[i] = value.Trusted(fmt.Sprintf("{{ (%s)[%d] }}", expression, i), d.call.File, d.call.Line)
	}
	return conditions
}

// shown returns a false condition as the result names it.
func (d *draft) shown(condition any) any {
	if _, isTemplate := soleExpression(condition); isTemplate {
		rendered, _ := d.Scope.Render(condition) // it has just been rendered without an error
		return rendered
	}
	if template, ok := condition.(*value.Template); ok {
		return template.Source
	}
	return condition
}

// soleExpression returns what is between the braces of a template such as "{{ checks }}".
func soleExpression(definition any) (string, bool) {
	template, ok := definition.(*value.Template)
	if !ok {
		return "", false
	}
	inner, opens := strings.CutPrefix(strings.TrimSpace(template.Source), "{{")
	inner, closes := strings.CutSuffix(inner, "}}")
	return inner, opens && closes
}

func isMessage(v any) bool {
	return !slices.ContainsFunc(pyvalue.Spread(v), func(line any) bool {
		_, isText := line.(string)
		return !isText
	})
}

func buildSetFact(d *draft) error {
	options := argspec.Read(d.args)
	cacheable := options.Bool("cacheable", false)
	if options.Err != nil {
		return options.Err
	}
	d.drop("cacheable")
	if d.args.Len() == 0 {
		return diag.WithHint(phrase.Errorf(phrase.NeedsFacts), "give set_fact at least one name=value")
	}
	facts := value.NewDict(d.args.Len())
	for name, v := range d.args.All() {
		shown := value.Repr(name)
		if value.HoldsJinja(name) && d.RawArgs().Has(name) {
			rendered, err := d.Scope.Render(value.Trusted(name, d.call.File, d.call.Line))
			if err != nil {
				return fmt.Errorf("the name %s: %w", name, err)
			}
			name = value.Str(rendered)
			shown = fmt.Sprintf("%s of type '%s'", value.Repr(name), value.TypeName(rendered))
		}
		if !IsVariableName(name) {
			return diag.WithHint(phrase.Errorf(phrase.BadName, shown),
				"use letters, digits and underscores, and do not start with a digit")
		}
		facts.Set(name, v)
	}
	d.factsUse = record.AsVariables
	if cacheable {
		d.factsUse = record.AsVariablesAndFacts
	}
	return d.finish("ansible_facts", facts)
}

// IsVariableName reports whether set_fact and register accept a name.
func IsVariableName(name string) bool {
	return scope.IsVariableName(name)
}
