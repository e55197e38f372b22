package pyrandom_test

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyrandom"
)

// The late draw comes after the generator has renewed its whole state twice.
func TestDrawsArePythons(t *testing.T) {
	for i, c := range []struct {
		seed        any
		first, late int
	}{
		{0, 54, 689902489289896},
		{-7, 20, 39240434267100},
		{true, 8, 939888498230262},
		{1 << 40, 6, 358859172575804},
		{0.1, 51, 998610744492831},
		{-1.0, 8, 853007122445307},
		{1e300, 16, 984748277315480},
		{"web-01", 57, 631220520985595},
		{strings.Repeat("é", 2000), 29, 816751438429288},
	} {
		source, err := pyrandom.New(c.seed)
		if err != nil {
			t.Fatal(err)
		}
		first := source.Below(60)
		for range 1500 {
			source.Below(1000)
		}
		if late := source.Below(1e15); first != c.first || late != c.late {
			t.Errorf("seed %d: got %d and %d, want %d and %d", i, first, late, c.first, c.late)
		}
	}
}
