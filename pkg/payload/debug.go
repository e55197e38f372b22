package payload

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func buildDebug(d *draft) error {
	options := argspec.Read(d.args)
	verbosity := options.Int("verbosity", 0)
	if err := errors.Join(d.allowOnly("msg", "var", "verbosity"), options.Err); err != nil {
		return err
	}
	expression, err := d.debugExpression()
	switch {
	case err != nil:
		return err
	case expression != "" && d.args.Has("msg"):
		return phrase.Errorf(phrase.Exclusive, "msg|var")
	case verbosity > d.builder.options.Verbosity:
		return d.finish("skipped_reason", phrase.BelowVerbosity, "skipped", true)
	case expression == "":
		return d.finish("msg", d.argumentOr("Hello world!", "msg"))
	}
	return d.show(expression)
}

// show ends the task with an expression's value. What is undefined in it is a warning, not a failure.
func (d *draft) show(expression string) error {
	d.factsUse = record.AsOutput
	var gaps []string
	v, err := d.Scope.Preview(expression, func(cause error) any {
		gap := fmt.Sprintf("error %d - %v", len(gaps)+1, cause)
		gaps = append(gaps, gap)
		return "<< " + gap + " >>"
	})
	switch {
	case errors.Is(err, scope.ErrOmitted):
		return d.finish(expression, "<<Omit>>", "warnings", value.NewList(expression+" is omit, which "+phrase.NotOmitted+" here"))
	case err != nil:
		return fmt.Errorf("argument var: %w", err)
	case len(gaps) == 0:
		return d.finish(expression, v)
	}
	heading := "Encountered 1 template error.\n"
	if len(gaps) > 1 {
		heading = fmt.Sprintf("Encountered %d template errors.\n", len(gaps))
	}
	return d.finish(expression, v, "warnings", value.NewList(heading+strings.Join(gaps, "\n")))
}

// variablePath matches an expression that can do nothing but read a variable, such as a.b[0]['c'].
var variablePath = once.Regexp(`^\s*[A-Za-z_]\w*(\.\w+|\[(-?\w+|'[^'\\]*'|"[^"\\]*")\])*\s*$`)

// debugExpression returns the text of var. Text that a template gave may be a host's, so unless
// the user wrote it somewhere it can only name a variable.
func (d *draft) debugExpression() (string, error) {
	v, _ := d.args.Get("var")
	if template, ok := v.(*value.Template); ok {
		rendered, err := d.Scope.Render(template)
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
		if text, ok := v.value.(string); ok && (variablePath().MatchString(text) || d.Scope.UserWrote(text)) {
			return text, nil
		}
	case value.Unsafe:
	default:
		return "", phrase.Errorf("argument 'var' %s", phrase.NotText)
	}
	return "", diag.WithHint(phrase.Errorf("var is an %s: it must stand as written, or be a variable's name", phrase.Untrusted),
		"var needs no {{ }}; to show a template's value, use msg")
}
