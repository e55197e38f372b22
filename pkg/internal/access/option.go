package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// option ties a field of record.Access to the places where Ansible looks for it. Spaces separate the names.
type option struct {
	field    any    // a *string, *int, *float64 (of seconds), *bool, **bool or entry
	vars     string // the last that is defined wins
	settings string // environment variables, then section.keys; the first that is set wins
	isSecret bool
	isPath   bool

	// accepted, if it is not nil, lists the only texts that we support for an entry. instead says what to do about others.
	accepted []string
	instead  string
}

// entry is one of a record.Options.
type entry struct {
	options *record.Options
	name    string
	kind    kind
}

type kind int

const (
	asText kind = iota
	asFlag
	asList
	asMapping // or text
	asGiven
)

func (e entry) get() any {
	return value.Field[any](e.options.Dict(), e.name)
}

func (e entry) set(v any) error {
	changed, err := e.options.With(e.name, v)
	if err == nil {
		*e.options = changed
	}
	return err
}

// Mask puts mask in place of the entry's value, or removes the entry if mask is empty.
func (e entry) Mask(mask string) {
	if e.get() != nil {
		_ = e.set(pyvalue.OrNone(mask)) // text has a form in JSON
	}
}

// check refuses a value that we do not support.
func (o option) check() error {
	e, isEntry := o.field.(entry)
	if !isEntry || o.accepted == nil {
		return nil
	}
	v := e.get()
	if v == nil || v == "" || slices.Contains(o.accepted, value.Str(v)) {
		return nil
	}
	names := strings.Fields(o.vars + " " + o.settings)
	err := fmt.Errorf("%s=%s is not supported", names[0], value.Str(v))
	if len(names) > 1 {
		err = fmt.Errorf("%w (it may also be set as %s)", err, strings.Join(names[1:], " or "))
	}
	return diag.WithHint(err, o.instead)
}
