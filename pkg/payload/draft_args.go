package payload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// argumentOr returns the first of the named arguments that is given, or else fallback.
func (d *draft) argumentOr(fallback any, names ...string) any {
	for _, name := range names {
		if v, given := d.args.Get(name); given {
			return v
		}
	}
	return fallback
}

// text returns an argument as text, or "" if it is absent or null.
func (d *draft) text(name string) string {
	if v, _ := d.args.Get(name); v != nil {
		return value.Str(v)
	}
	return ""
}

// flag reads an argument that is yes or no. Like Ansible's actions, it takes all that is not yes for no.
func (d *draft) flag(name string, fallback bool) bool {
	if v, ok := d.args.Get(name); ok {
		return boolean.IsYes(v)
	}
	return fallback
}

// allowOnly refuses the arguments of an action that no module would get to refuse.
func (d *draft) allowOnly(known ...string) error {
	unknown := d.unknownArguments(known...)
	if len(unknown) == 0 {
		return nil
	}
	return diag.WithHint(phrase.Errorf(phrase.Unsupported, d.call.Module, strings.Join(unknown, ", ")),
		cmp.Or(spell.Suggest(unknown[0], known), "it takes "+strings.Join(known, ", ")))
}

func (d *draft) unknownArguments(known ...string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(d.args.Names())), func(name string) bool { return slices.Contains(known, name) })
}

func (d *draft) lacksSrcOrDest() bool {
	return d.text("src") == "" || d.text("dest") == ""
}

func (d *draft) drop(names ...string) {
	for _, name := range names {
		d.args.Delete(name)
	}
}
