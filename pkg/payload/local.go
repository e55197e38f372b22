package payload

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildFail(s *step) error {
	if err := s.allowOnly("msg"); err != nil {
		return err
	}
	return s.finish("failed", true, "msg", s.argumentOr("Failed as requested from task", "msg"))
}

func buildDebug(s *step) error {
	if err := s.allowOnly("msg", "var", "verbosity"); err != nil {
		return err
	}
	expression, err := s.debugExpression()
	if err != nil {
		return err
	}
	if expression != "" && s.args.Has("msg") {
		return errors.New("debug takes msg or var, not both")
	}
	verbosity, err := strconv.Atoi(value.Str(s.argumentOr(0, "verbosity")))
	switch {
	case err != nil:
		return errors.New("verbosity must be a whole number")
	case verbosity > s.builder.options.Verbosity:
		return s.finish("skipped_reason", fmt.Sprintf("shown only at verbosity %d", verbosity), "skipped", true)
	case expression == "":
		return s.finish("msg", s.argumentOr("Hello world!", "msg"))
	}
	v, err := s.Scope.Expression(expression)
	switch {
	case scope.IsUndefined(err):
		return s.finish(expression, fmt.Sprintf("<< error 1 - %v >>", err), "warnings", value.NewList(err.Error()))
	case errors.Is(err, scope.ErrOmitted):
		return s.finish(expression, "<<Omit>>", "warnings", value.NewList(expression+" is omit"))
	case err != nil:
		return fmt.Errorf("argument var: %w", err)
	}
	return s.finish(expression, v)
}

// variablePath matches an expression that can do nothing but read a variable, such as a.b[0]['c'].
var variablePath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*[A-Za-z_]\w*(\.\w+|\[(-?\w+|'[^'\\]*'|"[^"\\]*")\])*\s*$`)
})

// debugExpression returns the text of var. Text that a template gave may be a host's, so it can only name a variable.
func (s *step) debugExpression() (string, error) {
	v, _ := s.args.Get("var")
	if template, ok := v.(*value.Template); ok {
		rendered, err := s.Scope.Render(template)
		if errors.Is(err, scope.ErrOmitted) {
			return "", nil
		} else if err != nil {
			return "", fmt.Errorf("argument var: %w", err)
		}
		v = computed{rendered}
	}
	switch v := v.(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	case computed:
		if text, ok := v.value.(string); ok && variablePath().MatchString(text) {
			return text, nil
		}
	}
	return "", diag.WithHint(errors.New("var must be an expression as written, or a template that gives a variable's name"),
		"var needs no {{ }}; to show a template's value, use msg")
}

func buildAssert(s *step) error {
	if err := s.allowOnly("that", "fail_msg", "msg", "success_msg", "quiet"); err != nil {
		return err
	}
	failure, success := s.argumentOr("Assertion failed", "fail_msg", "msg"), s.argumentOr("All assertions passed", "success_msg")
	if !isMessage(failure) || !isMessage(success) {
		return errors.New("fail_msg and success_msg must be text or a list of texts")
	}
	that, _ := s.args.Get("that")
	if that == nil {
		return errors.New("assert needs the argument that")
	}
	if result, ok := that.(computed); ok {
		if that = result.value; value.AnyLeaf(that, func(leaf any) bool { return leaf != true && leaf != false }) {
			return errors.New("conditions must be written in the task, not made by a template")
		}
	}
	for _, condition := range s.conditions(that) {
		holds, err := s.Scope.Condition(condition)
		if err != nil {
			return fmt.Errorf("argument that: %w", err)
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
	cacheable := s.flag("cacheable", false)
	s.drop("cacheable")
	if s.args.Len() == 0 {
		return errors.New("set_fact needs at least one name=value")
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
			return diag.WithHint(fmt.Errorf("%q is not a valid variable name", name),
				"use letters, digits and underscores, and do not start with a digit")
		}
		facts.Set(name, v)
	}
	if cacheable {
		return s.finish("ansible_facts", facts, "_ansible_facts_cacheable", true)
	}
	return s.finish("ansible_facts", facts)
}

// IsVariableName reports whether set_fact and register accept a name.
func IsVariableName(name string) bool {
	return scope.IsVariableName(name)
}
