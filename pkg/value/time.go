package value

import (
	"fmt"
	"time"
)

// Date is a Python datetime.date, held as midnight UTC.
type Date struct {
	time.Time
}

// ISO returns the date as Python's isoformat does.
func (d Date) ISO() string {
	return d.Format(time.DateOnly)
}

// DateTime is a Python datetime.datetime. A naive one is held in UTC, with Zoned false.
type DateTime struct {
	time.Time
	Zoned bool
}

// ISO returns the moment as Python's isoformat does.
func (d DateTime) ISO() string {
	return d.isoWith("T")
}

func (d DateTime) isoWith(separator string) string {
	layout := time.DateOnly + separator + time.TimeOnly
	if d.microsecond() != 0 {
		layout += ".000000"
	}
	if d.Zoned {
		layout += "-07:00"
	}
	return d.Format(layout)
}

func (d DateTime) microsecond() int {
	return d.Nanosecond() / int(time.Microsecond)
}

func (d Date) repr() string {
	return fmt.Sprintf("datetime.date(%d, %d, %d)", d.Year(), d.Month(), d.Day())
}

func (d DateTime) repr() string {
	fields := fmt.Sprintf("%d, %d, %d, %d, %d", d.Year(), d.Month(), d.Day(), d.Hour(), d.Minute())
	if d.Second() != 0 || d.microsecond() != 0 {
		fields += fmt.Sprintf(", %d", d.Second())
	}
	if d.microsecond() != 0 {
		fields += fmt.Sprintf(", %d", d.microsecond())
	}
	if d.Zoned {
		_, offset := d.Zone()
		fields += ", tzinfo=" + zoneRepr(offset)
	}
	return "datetime.datetime(" + fields + ")"
}

func zoneRepr(offset int) string {
	const day = 24 * 60 * 60
	switch {
	case offset > 0:
		return fmt.Sprintf("datetime.timezone(datetime.timedelta(seconds=%d))", offset)
	case offset < 0:
		return fmt.Sprintf("datetime.timezone(datetime.timedelta(days=-1, seconds=%d))", day+offset)
	}
	return "datetime.timezone.utc"
}
