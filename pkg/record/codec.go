package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// field ties a JSON name to the place in a Record that holds it.
type field struct {
	name  string
	place any
}

// definitions marks the one dict whose leaves are tagged.
type definitions struct{ dict **value.Dict }

// fields lists r's known fields in the order that they are written.
func (r *Record) fields() [18]field {
	return [...]field{
		{"host", &r.Host},
		{"groups", &r.Groups},
		{"vars", &r.Vars},
		{"templates", definitions{&r.Templates}},
		{"errors", &r.Errors},
		{"secret", &r.Secret},
		{"facts", &r.Facts},
		{"registered", &r.Registered},
		{"source", &r.Source},
		{"partial", &r.Partial},
		{"kept", &r.Kept},
		{"check", &r.Check},
		{"job", &r.Job},
		{"status", &r.Status},
		{"play", &r.Play},
		{"task", &r.Task},
		{"module", &r.Module},
		{"result", &r.Result},
	}
}

const durationField = "duration_ms"

// FromDict reads a record from its JSON object. A field that is null counts as absent.
func FromDict(object *value.Dict) (*Record, error) {
	r := &Record{order: object.Names()}
	fields := r.fields()
	for name, v := range object.All() {
		var err error
		if i := slices.IndexFunc(fields[:], func(f field) bool { return f.name == name }); i >= 0 {
			err = fields[i].read(v)
		} else if milliseconds, ok := v.(int); ok && name == durationField {
			r.Duration = time.Duration(milliseconds) * time.Millisecond
		} else {
			if r.Extra == nil {
				r.Extra = &value.Dict{}
			}
			r.Extra.Set(name, v)
		}
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", name, err)
		}
	}
	if r.Host == "" {
		return nil, errors.New(`the record has no "host"`)
	}
	if r.Status != "" {
		r.readDetails()
	}
	return r, nil
}

func (f field) read(v any) error {
	if v == nil {
		return nil
	}
	switch place := f.place.(type) {
	case *string:
		return assign(place, v, "text")
	case *bool:
		return assign(place, v, "true or false")
	case **value.Dict:
		return assign(place, v, "an object")
	case *[]string:
		return readNames(place, v)
	case *Status:
		*place = Status(value.Str(v))
		if !slices.Contains([]Status{OK, Changed, Skipped, Failed, Unreachable}, *place) {
			return errors.New("want ok, changed, skipped, failed or unreachable")
		}
	case definitions:
		err := assign(place.dict, v, "an object")
		if err == nil {
			*place.dict, err = untagFields(*place.dict)
		}
		return err
	case **Job:
		return readJob(place, v)
	}
	return nil
}

func assign[T any](place *T, v any, want string) error {
	typed, ok := v.(T)
	if !ok {
		return fmt.Errorf("want %s, found %s", want, value.TypeName(v))
	}
	*place = typed
	return nil
}

func readNames(place *[]string, v any) (err error) {
	var list *value.List
	if err := assign(&list, v, "a list of names"); err != nil {
		return err
	}
	*place, err = each.Try(list.Items, func(item any) (name string, err error) {
		err = assign(&name, item, "a name")
		return name, err
	})
	return err
}

// readJob refuses unknown fields: a job that asks for more than we understand must not run.
func readJob(place **Job, v any) error {
	text, err := value.AppendJSON(nil, v)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(place); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// Dict returns the record as its JSON object. Fields that were read keep their order.
func (r *Record) Dict() (*value.Dict, error) {
	object := value.NewDict(8)
	for _, f := range r.fields() {
		v, err := f.written()
		if err != nil {
			return nil, fmt.Errorf("%s: field %q: %w", r.Host, f.name, err)
		}
		if v != nil {
			object.Set(f.name, v)
		}
	}
	if r.Status != "" {
		object.Set(durationField, int(r.Duration.Milliseconds()))
	}
	object.Update(r.extraFields())
	if r.order == nil {
		return object, nil
	}
	ordered := value.NewDict(object.Len())
	for _, name := range r.order {
		if v, ok := object.Get(name); ok {
			ordered.Set(name, v)
		}
	}
	ordered.Update(object)
	return ordered, nil
}

// written returns nil for a field that is left out.
func (f field) written() (any, error) {
	switch place := f.place.(type) {
	case *string:
		return pyvalue.OrNone(*place), nil
	case *bool:
		return pyvalue.OrNone(*place), nil
	case *Status:
		return pyvalue.OrNone(string(*place)), nil
	case **value.Dict:
		return pyvalue.OrNone(*place), nil
	case *[]string:
		if *place != nil {
			return value.ListOf(*place), nil
		}
	case definitions:
		if *place.dict != nil {
			return tagFields(*place.dict), nil
		}
	case **Job:
		if *place != nil {
			return writeJob(*place)
		}
	}
	return nil, nil
}

// writeJob refuses what encoding/json would quietly turn into another command. Arguments may hold any bytes.
func writeJob(job *Job) (any, error) {
	if job.Shell != nil && !utf8.ValidString(job.Shell.Command) {
		return nil, errors.New("the command is not UTF-8; write such bytes with printf, or use the shell module")
	}
	for name, text := range job.Environment {
		if !utf8.ValidString(text) {
			return nil, fmt.Errorf("the environment variable %s is not UTF-8", name)
		}
	}
	text, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	return value.ParseJSON(string(text))
}
