package filters

import (
	"cmp"
	"errors"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// durationFilters are community.general's conversions of text such as "1h 30m".
func durationFilters() table {
	filters := table{"to_time_unit": strict("?unit **", durationFilter("ms"))}
	for unit := range strings.FieldsSeq("milliseconds seconds minutes hours days weeks months years") {
		filters["to_"+unit] = strict("**", durationFilter(unit))
	}
	return filters
}

// unitLength returns a unit in milliseconds, or 0 if there is no such unit.
func unitLength(c *jinja.Call, unit string) float64 {
	const day = 24 * 60 * 60 * 1000
	days := func(name string, usual int) float64 {
		count, _ := jinja.AsFloat(pyvalue.Get(c.Keywords, name, usual))
		return count * day
	}
	if len(unit) > len("ms") {
		unit = strings.TrimSuffix(unit, "s")
	}
	switch unit {
	case "ms", "msec", "msecond", "millisecond":
		return 1
	case "s", "sec", "second":
		return 1000
	case "m", "min", "minute":
		return 60 * 1000
	case "h", "hour":
		return 60 * 60 * 1000
	case "d", "day":
		return day
	case "w", "week":
		return 7 * day
	case "mo", "month":
		return days("month", 30)
	case "y", "year":
		return days("year", 365)
	}
	return 0
}

func durationFilter(usualUnit string) runner {
	return onText(func(c *jinja.Call, text string) (any, error) {
		const digitsKept = 12
		target := unitLength(c, value.Str(c.Arg(0, usualUnit)))
		if err := onlyKeywords(c, "month", "year"); err != nil || target == 0 {
			return nil, cmp.Or(err, errors.New("the unit must be ms, s, m, h, d, w, mo or y"))
		}
		var total float64
		for part := range strings.FieldsSeq(text) {
			unit := strings.TrimLeft(strings.TrimPrefix(part, "-"), "0123456789")
			count, ok := pymath.ParseFloat(strings.TrimSuffix(part, unit))
			if !ok || unitLength(c, unit) == 0 {
				return nil, errors.New("want whole numbers with units, such as 1h 30m")
			}
			total += count * unitLength(c, unit)
		}
		return roundHalfEven(total/target, digitsKept, false)
	})
}
