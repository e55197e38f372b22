package payload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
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
		return scope.IsYes(v)
	}
	return fallback
}

// allowOnly refuses the arguments of an action that no module would get to refuse.
func (s *step) allowOnly(known ...string) error {
	for name := range s.args.All() {
		if !slices.Contains(known, name) {
			return diag.WithHint(fmt.Errorf("%s has no argument %s; it takes %s", s.call.Module, name, strings.Join(known, ", ")),
				spell.Suggest(name, known))
		}
	}
	return nil
}

func (s *step) require(names ...string) error {
	for _, name := range names {
		if s.text(name) == "" {
			return fmt.Errorf("%s needs the argument %s", s.call.Module, name)
		}
	}
	return nil
}

func (s *step) drop(names ...string) {
	for _, name := range names {
		s.args.Delete(name)
	}
}
