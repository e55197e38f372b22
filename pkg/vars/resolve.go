package vars

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yamlout"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type (
	// Listing says which variables [Stream.Resolve] gives, and how. The zero value gives all.
	Listing = scope.Listing
	// Unresolved is a variable that gave no value, with the root cause.
	Unresolved = scope.Unresolved
	// Explanation says how a variable came by its value. It holds no secret.
	Explanation = scope.Explanation
)

// Get returns the finished value of one variable of a record's host.
func (s *Stream) Get(r *record.Record, name string) (v any, defined bool, err error) {
	err = s.using(r, false, func(variables *Scope) error {
		v, defined, err = variables.Get(name)
		return err
	})
	return v, defined, err
}

// RenderString renders Jinja for a record's host, as if it were a variable's value: text that is
// one expression keeps that expression's type. Lookups run, so the text must be trusted.
func (s *Stream) RenderString(r *record.Record, text string) (v any, err error) {
	err = s.using(r, false, func(variables *Scope) error {
		v, err = variables.Render(value.Trusted(text, "", 0))
		return err
	})
	return v, err
}

// Resolve renders a record's templates into its Vars, and notes those that fail in its Errors.
// A record that has failed is left as it is, except that its secrets are masked if l says so.
func (s *Stream) Resolve(r *record.Record, l Listing) ([]Unresolved, error) {
	if r.HasFailed() {
		if l.Redact {
			scope.Redact(r)
		}
		return nil, nil
	}
	var unresolved []Unresolved
	err := s.using(r, l.Names == nil && !s.standalone, func(variables *Scope) error {
		unresolved = variables.Resolve(r, l)
		return nil
	})
	if l.Strict && len(unresolved) > 0 {
		message := fmt.Sprintf("%s is unresolved: %v", unresolved[0].Name, unresolved[0].Err)
		if len(unresolved) > 1 {
			message += fmt.Sprintf(" (and %d more: see errors)", len(unresolved)-1)
		}
		fail(r, message)
	}
	return unresolved, err
}

func fail(r *record.Record, message string) {
	r.Status, r.Result = record.Failed, value.DictOf("failed", true, "msg", message)
	r.SetDetails(record.Details{})
}

// Where reports whether all conditions, written as in when, hold for a record's host. One that cannot be
// evaluated fails the record, as it would a task, and is returned as an [Unresolved].
func (s *Stream) Where(r *record.Record, conditions []string) (holds bool, failure *Unresolved, err error) {
	if len(conditions) == 0 {
		return true, nil, nil
	}
	err = s.using(r, false, func(variables *Scope) error {
		for _, condition := range conditions {
			isTrue, err := variables.Condition(value.Trusted(condition, "", 0))
			if err != nil {
				message := scope.SecretsOf(variables).MaskMessage(err.Error())
				failure = &Unresolved{Name: "--where", Err: diag.WithHint(errors.New(message), diag.Hint(err))}
				fail(r, "--where: "+message)
			}
			if err != nil || !isTrue {
				return nil
			}
		}
		holds = true
		return nil
	})
	return holds, failure, err
}

// Explain traces one variable of a record's host.
func (s *Stream) Explain(r *record.Record, name string) (e *Explanation, err error) {
	if !s.options.Explain {
		return nil, errors.New("the stream was opened without Options.Explain")
	}
	err = s.using(r, false, func(variables *Scope) error {
		e, err = variables.Explain(name)
		return err
	})
	return e, err
}

// Using calls use with the variables of a record from [Stream.All]. It must not keep them: in return,
// what one host renders through hostvars is not rendered again for the next. What the options
// define is written into the record, so that it reaches later stages.
func (s *Stream) Using(r *record.Record, use func(*Scope) error) error {
	return s.using(r, true, use)
}

// using calls use with a record's variables. An inventory that turns out to have changed is no
// one variable's failure, so it outranks whatever use found.
func (s *Stream) using(r *record.Record, fold bool, use func(*Scope) error) error {
	return s.usingIn(nil, r, fold, use)
}

// usingIn is using for a task inside a role, if that is not nil.
func (s *Stream) usingIn(role *playbook.Role, r *record.Record, fold bool, use func(*Scope) error) error {
	if !r.Kept && (r.Job != nil || r.Status != "") {
		return diag.WithHint(fmt.Errorf("%s: this record is a job or a result, and has no variables", r.Host),
			"pass --keep to payload-build")
	}
	variables, from, err := s.scope(role, r, fold)
	if err != nil {
		return err
	}
	defer from.lend(variables)()
	err = use(variables)
	return cmp.Or(from.world.Err(), err)
}

// YAML writes finished values so that YAML 1.1 and 1.2 read them back alike.
func YAML(values *value.Dict) ([]byte, error) {
	return YAMLDocument(values)
}

// YAMLDocument is [YAML] for any value.
func YAMLDocument(v any) ([]byte, error) {
	return yamlout.Portable(v)
}
