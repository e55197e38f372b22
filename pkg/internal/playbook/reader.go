package playbook

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Reader renders keywords. It keeps the first error, so that many can be read before one check.
type Reader struct {
	Keywords Keywords
	Scope    *scope.Scope
	Err      error
}

// Value returns the innermost definition that does not come to omit, or nil.
func (r *Reader) Value(name string) any {
	return r.converted(name, "raw")
}

// Rendered is Value, and also returns the definition, which is nil if there is none.
func (r *Reader) Rendered(name string) (any, *Setting) {
	for _, setting := range slices.Backward(r.Keywords[name]) {
		v, err := r.Scope.Render(setting.Value)
		if err == nil {
			return v, &setting
		}
		if !errors.Is(err, scope.ErrOmitted) {
			r.fail(name, setting, err)
			break
		}
	}
	return nil, nil
}

func (r *Reader) converted(name, kind string) any {
	v, setting := r.Rendered(name)
	if v == nil {
		return nil
	}
	converted, err := argspec.Convert(kind, v)
	if err != nil {
		shown := "of type " + value.TypeName(v) // a template's result may be a secret
		if record.IsPlain(setting.Value) {
			shown = value.Repr(v)
		}
		r.fail(name, *setting, phrase.Errorf(phrase.BadKeywordType, shown, kind))
	}
	return converted
}

func (r *Reader) fail(name string, setting Setting, err error) {
	if r.Err == nil {
		r.Err = introduce(fmt.Sprintf(phrase.BadKeyword, name), setting.Place.WrapUnplaced(err))
	}
}

// introduce puts a phrase that playbooks match on between an error's place and its cause.
func introduce(opening string, err error) error {
	place, _ := diag.PlaceOf(err)
	return diag.WithHint(place.Errorf("%s: %w", opening, diag.Cause(err)), diag.Hint(err))
}

func read[T any](r *Reader, name, kind string, fallback T) T {
	if v, given := r.converted(name, kind).(T); given {
		return v
	}
	return fallback
}

// Bool reads a keyword that is true or false.
func (r *Reader) Bool(name string, fallback bool) bool {
	return read(r, name, "bool", fallback)
}

// OptionalBool is Bool, with nil for a keyword that is not set.
func (r *Reader) OptionalBool(name string) *bool {
	if v, given := r.converted(name, "bool").(bool); given {
		return &v
	}
	return nil
}

// Int reads a whole number.
func (r *Reader) Int(name string, fallback int) int {
	return read(r, name, "int", fallback)
}

// Float reads a number.
func (r *Reader) Float(name string, fallback float64) float64 {
	return read(r, name, "float", fallback)
}

// Text reads text, which is empty if the keyword is not set.
func (r *Reader) Text(name string) string {
	return read(r, name, "str", "")
}

// Texts reads one text or a list of them.
func (r *Reader) Texts(name string) []string {
	return each.Concat(pyvalue.AsList(r.Value(name)), pyvalue.Strs)
}

// Holds evaluates a keyword's conditions in order, and returns the first that is false.
func (r *Reader) Holds(name string) (holds bool, falseOne any, err error) {
	for _, setting := range r.Keywords[name] {
		for _, condition := range pyvalue.AsList(setting.Value) {
			if holds, err := r.Scope.Condition(condition); err != nil || !holds {
				if err = setting.Place.WrapUnplaced(err); scope.IsUndefined(err) {
					err = introduce(phrase.BadCondition, err)
				}
				return false, condition, err
			}
		}
	}
	return true, nil, nil
}

// label renders a name for people. One that cannot be rendered is shown as it was written.
func label(definition any, s *scope.Scope) string {
	if value.NeedsRendering(definition) && s != nil {
		if rendered, err := s.Render(definition); err == nil {
			return value.Str(rendered)
		}
	}
	return value.Str(definition)
}
