package payload

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// argumentOr returns the first of the named arguments that is given, or else fallback.
func (s *step) argumentOr(fallback any, names ...string) any {
	for _, name := range names {
		if v, given := s.args.Get(name); given {
			return v
		}
	}
	return fallback
}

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
	if scope.IsUndefined(err) {
		return s.finish(expression, fmt.Sprintf("<< error 1 - %v >>", err), "warnings", value.NewList(err.Error()))
	} else if err != nil {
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
	for _, condition := range flatten([]any{that}) {
		holds, err := s.Scope.Condition(condition)
		if err != nil {
			return fmt.Errorf("argument that: %w", err)
		}
		if !holds {
			if _, isText := condition.(string); !isText {
				condition = false
			}
			return s.finish("failed", true, "evaluated_to", false, "assertion", condition, "msg", failure)
		}
	}
	return s.finish("changed", false, "msg", success)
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
