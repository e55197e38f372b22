package boolean

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		values    []any
		truth, ok bool
	}{
		{[]any{true, 1, 1.0, "1", "Y", " yes\n", "On", "TRUE", "t"}, true, true},
		{[]any{false, 0, 0.0, "0", "N", "no ", "Off", "False", "f"}, false, true},
		{[]any{nil, 2, 0.5, "", "1.0", "0.0", "maybe", value.NewList(1)}, false, false},
	} {
		for _, v := range c.values {
			if truth, ok := Parse(v); truth != c.truth || ok != c.ok || IsYes(v) != c.truth {
				t.Errorf("%s: got %v, %v", value.Repr(v), truth, ok)
			}
		}
	}
}
