package playbook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

var choices = map[string][]string{
	"order":    {"inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle"},
	"strategy": {"linear", "free", "host_pinned"},
}

// Choice reads order or strategy.
func (r *Reader) Choice(name string) string {
	text := r.Text(name)
	if text == "" {
		return choices[name][0]
	}
	choice, err := choose(name, Setting{text, r.Keywords[name][len(r.Keywords[name])-1].Place})
	r.Err = cmp.Or(r.Err, err)
	return choice
}

func checkChoices(k Keywords) error {
	for _, name := range []string{"order", "strategy"} {
		if all := k[name]; len(all) > 0 && !value.NeedsRendering(all[len(all)-1].Value) {
			if _, err := choose(name, all[len(all)-1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func choose(name string, setting Setting) (string, error) {
	choice := fqcn.Short(value.Str(setting.Value))
	if !slices.Contains(choices[name], choice) {
		err := setting.Place.Errorf("the %s %q is not supported", name, choice)
		return "", diag.WithHint(err, "use one of "+strings.Join(choices[name], ", "))
	}
	return choice, nil
}
