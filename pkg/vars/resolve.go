package vars

import (
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yamlout"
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

// Resolve renders a record's templates into its Vars, and notes those that fail in its Errors.
// A record that has failed is left as it is, except that its secrets are masked if l says so.
func (s *Stream) Resolve(r *record.Record, l Listing) ([]Unresolved, error) {
	if hasEnded(r) {
		if l.Redact {
			scope.Redact(r)
		}
		return nil, nil
	}
	variables, done, err := s.borrow(r, l.Names == nil && !s.standalone)
	if err != nil {
		return nil, err
	}
	defer done()
	return variables.Resolve(r, l), nil
}

// Explain traces one variable of a record's host.
func (s *Stream) Explain(r *record.Record, name string) (*Explanation, error) {
	if !s.options.Explain {
		return nil, errors.New("the stream was opened without Options.Explain")
	}
	variables, done, err := s.borrow(r, false)
	if err != nil {
		return nil, err
	}
	defer done()
	return variables.Explain(name)
}

// Render returns the text that the template module would write for a record's host,
// and whether it drew on a secret.
func (s *Stream) Render(r *record.Record, path string) (text string, secret bool, err error) {
	variables, done, err := s.borrow(r, false)
	if err != nil {
		return "", false, err
	}
	defer done()
	if found := scope.FirstFile(path, "."); found != "" {
		path = absolute(found)
	} else if _, err := variables.FindFile("templates", path); err != nil {
		return "", false, err
	}
	if text, err = variables.RenderFile(path, scope.FileOptions{}); err != nil {
		return "", false, &RenderError{err}
	}
	return text, variables.UsedSecret(), nil
}

// RenderError is a template file's failure for one host.
type RenderError struct {
	Err error
}

func (e *RenderError) Error() string { return e.Err.Error() }
func (e *RenderError) Unwrap() error { return e.Err }

// borrow returns a record's variables, which may be used until done is called.
func (s *Stream) borrow(r *record.Record, fold bool) (variables *Scope, done func(), err error) {
	if !r.Kept && (r.Job != nil || r.Status != "") {
		return nil, nil, diag.WithHint(fmt.Errorf("%s: this record is a job or a result, and has no variables", r.Host),
			"pass --keep to payload-build")
	}
	variables, from, err := s.scope(r, fold)
	if err != nil {
		return nil, nil, err
	}
	return variables, from.lend(variables), nil
}

// YAML writes finished values so that YAML 1.1 and 1.2 read them back alike.
func YAML(values *value.Dict) ([]byte, error) {
	return yamlout.Portable(values)
}
