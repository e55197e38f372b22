package payload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildFail(s *step) error {
	if unknown := s.unknownArguments("msg"); len(unknown) > 0 {
		return diag.WithHint(phrase.Errorf(phrase.InvalidOptions, s.call.Module, strings.Join(unknown, ",")), "it takes only msg")
	}
	return s.finish("failed", true, "msg", s.argumentOr(phrase.FailedOnRequest, "msg"))
}

func buildAssert(s *step) error {
	options := argspec.Read(s.args)
	options.Bool("quiet", false) // only for the display
	if err := errors.Join(s.allowOnly("that", "fail_msg", "msg", "success_msg", "quiet"), options.Err); err != nil {
		return err
	}
	failure, success := s.argumentOr(phrase.AssertFailed, "msg", "fail_msg"), s.argumentOr(phrase.AssertPassed, "success_msg")
	if !isMessage(failure) || !isMessage(success) {
		return errors.New("fail_msg and success_msg must be text or a list of texts")
	}
	that, _ := s.args.Get("that")
	if that == nil {
		return phrase.Errorf(phrase.Missing, "that")
	}
	if result, ok := that.(computed); ok {
		that = result.value
		if value.AnyLeaf(that, func(leaf any) bool { return leaf != true && leaf != false }) {
			return errors.New("conditions must be written in the task, not made by a template")
		}
	}
	for _, condition := range s.conditions(that) {
		holds, err := s.Scope.Condition(condition)
		if err != nil {
			return fmt.Errorf("%s: %w", phrase.BadCondition, err)
		}
		if !holds {
			return s.finish("failed", true, "evaluated_to", false, "assertion", s.shown(condition), "msg", failure)
		}
	}
	return s.finish("changed", false, "msg", success)
}

// conditions lists what an assertion tests. A template that gives a list becomes one template
// for each item, so that the scope can still tell the user's text from a host's.
func (s *step) conditions(that any) []any {
	expression, isTemplate := soleExpression(that)
	if !isTemplate {
		return flatten([]any{that})
	}
	rendered, _ := s.Scope.Render(that) // an error comes again from the condition
	items, isList := value.Items(rendered)
	if !isList {
		return []any{that}
	}
	conditions := make([]any, len(items))
	for i := range items {
		conditions[i] = value.Trusted(fmt.Sprintf("{{ (%s)[%d] }}", expression, i), s.call.File, s.call.Line)
	}
	return conditions
}

// shown returns a false condition as the result names it.
func (s *step) shown(condition any) any {
	if _, isTemplate := soleExpression(condition); isTemplate {
		rendered, _ := s.Scope.Render(condition) // it has just been rendered without an error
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
	lines, isList := value.Items(v)
	if !isList {
		lines = []any{v}
	}
	return !slices.ContainsFunc(lines, func(line any) bool {
		_, isText := line.(string)
		return !isText
	})
}

func buildSetFact(s *step) error {
	options := argspec.Read(s.args)
	cacheable := options.Bool("cacheable", false)
	if options.Err != nil {
		return options.Err
	}
	s.drop("cacheable")
	if s.args.Len() == 0 {
		return diag.WithHint(phrase.Errorf(phrase.NeedsFacts), "give set_fact at least one name=value")
	}
	facts := value.NewDict(s.args.Len())
	for name, v := range s.args.All() {
		if value.HoldsJinja(name) && s.RawArgs().Has(name) {
			rendered, err := s.Scope.Render(value.Trusted(name, s.call.File, s.call.Line))
			if err != nil {
				return fmt.Errorf("the name %s: %w", name, err)
			}
			name = value.Str(rendered)
		}
		if !IsVariableName(name) {
			return diag.WithHint(phrase.Errorf(phrase.BadName, value.Repr(name)),
				"use letters, digits and underscores, and do not start with a digit")
		}
		facts.Set(name, v)
	}
	s.factsUse = record.AsVariables
	if cacheable {
		s.factsUse = record.AsVariablesAndFacts
	}
	return s.finish("ansible_facts", facts)
}

// IsVariableName reports whether set_fact and register accept a name.
func IsVariableName(name string) bool {
	return scope.IsVariableName(name)
}
