package argspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Options reads an action's rendered arguments. It keeps the first error, so that many can be
// read before one check. A null argument counts as not given.
type Options struct {
	Err error

	args *value.Dict
	read []string
}

// Read returns a reader of args.
func Read(args *value.Dict) *Options {
	return &Options{args: args}
}

func option[T any](o *Options, name, kind string, fallback T) T {
	o.read = append(o.read, name)
	v, _ := o.args.Get(name)
	if v == nil {
		return fallback
	}
	v, err := Convert(kind, v)
	if err != nil && o.Err == nil {
		o.Err = fmt.Errorf("argument '%s' %w", name, err)
	}
	if typed, fits := v.(T); fits {
		return typed
	}
	return fallback
}

// Has reports whether an argument was given.
func (o *Options) Has(name string) bool {
	return option[any](o, name, "raw", nil) != nil
}

// Bool reads true or false.
func (o *Options) Bool(name string, fallback bool) bool {
	return option(o, name, "bool", fallback)
}

// Int reads a whole number.
func (o *Options) Int(name string, fallback int) int {
	return option(o, name, "int", fallback)
}

// Seconds reads a length of time.
func (o *Options) Seconds(name string, fallback float64) time.Duration {
	return Seconds(option(o, name, "float", fallback))
}

// Seconds returns a length of time that is never negative, and never too long to add to a time.
func Seconds(n float64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(n, 0), century) * float64(time.Second))
}

// Text reads text.
func (o *Options) Text(name, fallback string) string {
	return option(o, name, "str", fallback)
}

// Texts reads a list, or text with commas.
func (o *Options) Texts(name string, fallback ...string) []string {
	list := option[*value.List](o, name, "list", nil)
	if list == nil {
		return fallback
	}
	return each.Map(list.Items, value.Str)
}

// Dict reads a mapping, which is nil if it was not given.
func (o *Options) Dict(name string) *value.Dict {
	return option[*value.Dict](o, name, "dict", nil)
}

// Done returns the first error, and refuses an argument that nothing has read, in the words of a module.
func (o *Options) Done(action string) error {
	return o.DoneSaying(func(name string, supported []string) error {
		return phrase.Errorf(phrase.Unsupported, action, unsupported([]string{name}, supported))
	})
}

// DoneSaying is Done for an action that has its own words for an unknown argument.
func (o *Options) DoneSaying(refuse func(name string, supported []string) error) error {
	for name := range o.args.All() {
		if o.Err == nil && !slices.Contains(o.read, name) {
			supported := slices.Compact(slices.Sorted(slices.Values(o.read)))
			return diag.WithHint(refuse(name, supported), cmp.Or(spell.Suggest(name, supported), "it takes "+strings.Join(supported, ", ")))
		}
	}
	return o.Err
}
