package jinja

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytime"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func strftime(t value.DateTime, format string) string {
	return pytime.Strftime(format, t.Time, t.Zoned)
}

func inLocation(t time.Time, location *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), location)
}

// Naive returns what the clock shows at t, without its zone.
func Naive(t time.Time) value.DateTime {
	return value.DateTime{Time: inLocation(t.Truncate(time.Microsecond), time.UTC)}
}

// instant returns the moment that t means: a naive one is in local time.
func instant(t value.DateTime) time.Time {
	if t.Zoned {
		return t.Time
	}
	return inLocation(t.Time, time.Local)
}

func timeFieldNames() []string {
	return []string{"year", "month", "day", "hour", "minute", "second", "microsecond"}
}

const dateFields = 3

func timeFields(t time.Time) [7]int {
	return [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000}
}

func timeAttribute(t time.Time, name string, hasClock bool) (any, bool) {
	if i := slices.Index(timeFieldNames(), name); i >= 0 && (hasClock || i < dateFields) {
		return timeFields(t)[i], true
	}
	return nil, false
}

func asDateTime(v any) value.DateTime {
	if date, ok := v.(value.Date); ok {
		return value.DateTime{Time: date.Time}
	}
	moment, _ := v.(value.DateTime)
	return moment
}

// calendarMethods are those that dates and datetimes share.
func calendarMethods() methods {
	of := func(method func(t time.Time) any) *Function {
		return simple(func(v any) any { return method(asDateTime(v).Time) })
	}
	weekday := func(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }
	return methods{
		"weekday":    of(func(t time.Time) any { return weekday(t) }),
		"isoweekday": of(func(t time.Time) any { return weekday(t) + 1 }),
		"ctime":      of(func(t time.Time) any { return t.Format(time.ANSIC) }),
		"toordinal": of(func(t time.Time) any {
			return int((Naive(t).UnixMicro()-time.Time{}.UnixMicro())/microsPerDay) + 1
		}),
		"timetuple": of(func(t time.Time) any {
			return &namespace{value.DictOf("tm_year", t.Year(), "tm_mon", int(t.Month()), "tm_mday", t.Day(), "tm_hour", t.Hour(),
				"tm_min", t.Minute(), "tm_sec", t.Second(), "tm_wday", weekday(t), "tm_yday", t.YearDay())}
		}),
		"isocalendar": of(func(t time.Time) any {
			year, week := t.ISOWeek()
			return value.Tuple{year, week, weekday(t) + 1}
		}),
		"strftime": {Params: []string{"format"}, Required: 1, Run: func(c *Call, in any) (any, error) {
			format, err := c.Text(0, "")
			return strftime(asDateTime(in), format), err
		}},
	}
}

func dateMethods() methods {
	table := calendarMethods()
	table["isoformat"] = simple(value.Date.ISO)
	table["replace"] = &Function{Params: timeFieldNames()[:dateFields], Run: on(func(c *Call, date value.Date) (any, error) {
		replaced, err := replaceFields(c, date.Time)
		return value.Date{Time: replaced}, err
	})}
	return table
}

func dateTimeMethods() methods {
	table := methods{
		"isoformat": {Params: []string{"sep", "timespec"}, Run: on(isoFormat)},
		"replace":   {Params: append(timeFieldNames(), "tzinfo"), Run: on(replaceInDateTime)},
		"timestamp": simple(func(t value.DateTime) float64 { return float64(instant(t).UnixMicro()) / microsPerSecond }),
		"date": simple(func(t value.DateTime) value.Date {
			return value.Date{Time: time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)}
		}),
		"time":          simple(func(t value.DateTime) clockTime { return clockTime(Naive(t.Time).ISO()[len("2006-01-02T"):]) }),
		"astimezone":    {Params: []string{"tz"}, Run: on(asTimeZone)},
		"fromisoformat": {Params: []string{"text"}, Required: 1, Run: fromISOFormat},
		"utcoffset": ifZoned(func(t time.Time) any {
			_, offset := t.Zone()
			return TimeDelta{int64(offset) * microsPerSecond}
		}),
		"tzname": ifZoned(func(t time.Time) any { return zoneAt(t).String() }),
		"strptime": {Params: []string{"text", "format"}, Required: 2, Run: func(c *Call, _ any) (any, error) {
			return pytime.Strptime(value.Str(c.Arg(0, nil)), value.Str(c.Arg(1, nil)))
		}},
		"fromtimestamp":    fromTimestamp(time.Local),
		"utcfromtimestamp": fromTimestamp(time.UTC),
	}
	maps.Copy(table, calendarMethods())
	return table
}

// clockTime is a Python datetime.time, which is good only for printing.
type clockTime string

func (t clockTime) TypeName() string { return "time" }
func (t clockTime) Repr() string     { return string(t) }

func ifZoned(method func(time.Time) any) *Function {
	return simple(func(t value.DateTime) any {
		if !t.Zoned {
			return nil
		}
		return method(t.Time)
	})
}

func fromTimestamp(location *time.Location) *Function {
	return &Function{Params: []string{"timestamp"}, Required: 1, Run: func(c *Call, _ any) (any, error) {
		seconds, ok := AsFloat(c.Arg(0, nil))
		if !ok {
			return nil, c.wrongType(0, "a number")
		}
		t := time.UnixMicro(int64(math.RoundToEven(seconds * microsPerSecond))).In(location)
		return Naive(t), checkYear(t)
	}}
}

func replaceFields(c *Call, t time.Time) (time.Time, error) {
	fields := timeFields(t)
	for i := range fields {
		var err error
		if fields[i], err = c.Int(i, fields[i]); err != nil {
			return t, err
		}
	}
	t = time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], fields[6]*1000, t.Location())
	if timeFields(t) != fields {
		return t, errDateRange
	}
	return t, checkYear(t)
}

func replaceInDateTime(c *Call, t value.DateTime) (any, error) {
	parameter := len(timeFieldNames())
	switch zone := c.Arg(parameter, zoneOf(t)).(type) {
	case nil:
		t = Naive(t.Time)
	case timeZone:
		t = value.DateTime{Time: inLocation(t.Time, zone.location()), Zoned: true}
	default:
		return nil, c.wrongType(parameter, "a time zone or None")
	}
	replaced, err := replaceFields(c, t.Time)
	return value.DateTime{Time: replaced, Zoned: t.Zoned}, err
}

func fromISOFormat(c *Call, _ any) (any, error) {
	text, err := c.Text(0, "")
	if err != nil {
		return nil, err
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, "20060102T150405", "20060102"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.ParseInLocation(layout+zone, strings.Replace(text, " ", "T", 1), time.UTC); err == nil {
				return value.DateTime{Time: t.Truncate(time.Microsecond), Zoned: zone != ""}, nil
			}
		}
	}
	return nil, fmt.Errorf("%q is not an ISO 8601 date and time", text)
}

func isoFormat(c *Call, t value.DateTime) (any, error) {
	separator, err := c.Text(0, "T")
	if err != nil {
		return nil, err
	}
	precision := value.Str(c.Arg(1, "auto"))
	if precision == "auto" {
		return strings.Replace(t.ISO(), "T", separator, 1), nil
	}
	layout, ok := map[string]string{
		"hours": "15", "minutes": "15:04", "seconds": "15:04:05", "milliseconds": "15:04:05.000", "microseconds": "15:04:05.000000",
	}[precision]
	if !ok {
		return nil, fmt.Errorf("unknown timespec %q", precision)
	}
	if t.Zoned {
		layout += "-07:00"
	}
	return t.Format(time.DateOnly) + separator + t.Format(layout), nil
}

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
