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
func (s *step) argumentOr(fallback any, names ...string) any {
	for _, name := range names {
		if v, given := s.args.Get(name); given {
			return v
		}
	}
	return fallback
}

// text returns an argument as text, or "" if it is absent or null.
func (s *step) text(name string) string {
	if v, _ := s.args.Get(name); v != nil {
		return value.Str(v)
	}
	return ""
}

// flag reads an argument that is yes or no. Like Ansible's actions, it takes all that is not yes for no.
func (s *step) flag(name string, fallback bool) bool {
	if v, _ := s.args.Get(name); v != nil {
		return boolean.IsYes(v)
	}
	return fallback
}

// allowOnly refuses the arguments of an action that no module would get to refuse.
func (s *step) allowOnly(known ...string) error {
	unknown := s.unknownArguments(known...)
	if len(unknown) == 0 {
		return nil
	}
	return diag.WithHint(phrase.Errorf(phrase.Unsupported, s.call.Module, strings.Join(unknown, ", ")),
		cmp.Or(spell.Suggest(unknown[0], known), "it takes "+strings.Join(known, ", ")))
}

func (s *step) unknownArguments(known ...string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(s.args.Names())), func(name string) bool { return slices.Contains(known, name) })
}

func (s *step) lacksSrcOrDest() bool {
	return s.text("src") == "" || s.text("dest") == ""
}

func (s *step) drop(names ...string) {
	for _, name := range names {
		s.args.Delete(name)
	}
}
