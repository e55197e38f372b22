package pytime_test

import (
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytime"
)

func TestDatetimesOwnDirectives(t *testing.T) {
	const format = "%f|%z|%:z|%Z|%%f"
	moment := time.Date(2024, 2, 29, 1, 2, 3, 4000, time.FixedZone("", -90*60))
	for got, want := range map[string]string{
		pytime.Strftime(format, moment, true):       "000004|-0130|-01:30|UTC-01:30|%f",
		pytime.Strftime(format, moment.UTC(), true): "000004|+0000|+00:00|UTC|%f",
		pytime.Strftime(format, moment, false):      "000004||||%f",
		pytime.CStrftime("%f|%999999999Y", moment):  "%f|%999999999Y",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryWayToNameADayReadsBack(t *testing.T) {
	for _, format := range []string{"%Y%m%d", "%y %j", "%Y %U %a", "%Y %W %w", "%G %V %u", "%c", "%B %e %Y"} {
		for day := time.Date(2019, 12, 20, 0, 0, 0, 0, time.UTC); day.Year() < 2028; day = day.AddDate(0, 0, 5) {
			text := pytime.Strftime(format, day, false)
			if got, err := pytime.Strptime(text, format); !got.Equal(day) {
				t.Fatalf("%q in %q gives %v (%v), want %v", text, format, got, err, day)
			}
		}
	}
}
