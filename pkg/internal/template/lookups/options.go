package lookups

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// options are the named arguments of a lookup. The first one of a wrong type is kept in err, so
// that a lookup can read them all and check once. As in Ansible, unknown names mean nothing.
type options struct {
	given *value.Dict
	err   error
}

// override adds the name=value pairs of one term, which must be among the known names.
func (o *options) override(pairs *value.Dict, known ...string) error {
	for name := range pairs.All() {
		if !slices.Contains(known, name) {
			return phrase.Errorf(phrase.NotAnOption+"; the options are %s", value.Repr(name), strings.Join(known, ", "))
		}
	}
	o.given = o.given.Clone()
	o.given.Update(pairs)
	return nil
}

func (o *options) get(name string, fallback any) any {
	if v, _ := o.given.Get(name); v != nil {
		return v
	}
	return fallback
}

func (o *options) has(name string) bool { return o.get(name, nil) != nil }

func (o *options) text(name, fallback string) string { return value.Str(o.get(name, fallback)) }

func (o *options) flag(name string, fallback bool) bool { return boolean.IsYes(o.get(name, fallback)) }

func (o *options) integer(name string, fallback int) int {
	v := o.get(name, fallback)
	if f, ok := v.(float64); ok && f == math.Trunc(f) {
		return int(f)
	}
	n, err := strconv.Atoi(strings.TrimSpace(value.Str(v)))
	if err != nil {
		o.err = cmp.Or(o.err, phrase.Errorf(phrase.InvalidValue+": it must be a whole number, not %q", name, value.Str(v)))
		return fallback
	}
	return n
}

// list reads a list, or a text of items with commas between them.
func (o *options) list(name string, fallback ...string) []string {
	if !o.has(name) {
		return fallback
	}
	if _, ok := value.Items(o.get(name, nil)); ok {
		return pyvalue.Strs(o.get(name, nil))
	}
	return each.Map(strings.Split(o.text(name, ""), ","), strings.TrimSpace)
}

// choice reads a text that must be one of choices, of which the first is the default.
func (o *options) choice(name string, choices ...string) string {
	chosen := o.text(name, choices[0])
	if !slices.Contains(choices, chosen) {
		o.err = cmp.Or(o.err, phrase.Errorf(phrase.InvalidValue+": it must be one of %s, not %q", name, strings.Join(choices, ", "), chosen))
	}
	return chosen
}
