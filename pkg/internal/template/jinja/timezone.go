package jinja

import (
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// timeZone is a Python datetime.timezone.
type timeZone struct {
	name   string
	offset int
}

func zoneAt(t time.Time) timeZone {
	name, offset := t.Zone()
	return timeZone{name, offset}
}

// zoneOf returns t.tzinfo.
func zoneOf(t value.DateTime) any {
	if !t.Zoned {
		return nil
	}
	return zoneAt(t.Time)
}

func (z timeZone) location() *time.Location { return time.FixedZone(z.name, z.offset) }

func (z timeZone) TypeName() string { return "timezone" }
func (z timeZone) Repr() string     { return "<timezone " + z.String() + ">" }

func (z timeZone) String() string {
	switch {
	case z.name != "":
		return z.name
	case z.offset == 0:
		return "UTC"
	}
	return time.Time{}.In(z.location()).Format("UTC-07:00")
}

func asTimeZone(c *Call, t value.DateTime) (any, error) {
	zone, ok := c.Arg(0, nil).(timeZone)
	if c.Arg(0, nil) == nil {
		zone = zoneAt(instant(t).Local())
	} else if !ok {
		return nil, c.wrongType(0, "a time zone or None")
	}
	return value.DateTime{Time: instant(t).In(zone.location()), Zoned: true}, nil
}
