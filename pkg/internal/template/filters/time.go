package filters

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytime"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

func timeFilters() table {
	return table{
		"strftime":    strict("?second ?utc", onText(formatTime)),
		"to_datetime": strict("?format", onText(parseTime)),
	}
}

func formatTime(c *jinja.Call, format string) (string, error) {
	const farthest = 1 << 55 // seconds; about where the C library's years run out
	moment := time.Now()
	if epoch := c.Arg(0, nil); epoch == nil {
		c.MarkVolatile()
	} else if seconds, ok := pyFloat(epoch); ok && math.Abs(seconds) < farthest {
		whole, micro := math.Floor(seconds), 0.0
		if strings.Contains(format, "%f") { // rounding may reach the next second
			micro = math.RoundToEven((seconds - whole) * 1e6)
		}
		moment = time.Unix(int64(whole), int64(micro)*int64(time.Microsecond))
	} else {
		return "", errors.New("the time must be a number of seconds since 1970")
	}
	utc := c.Bool(1, false)
	if utc {
		moment = moment.In(time.FixedZone("GMT", 0))
	}
	return pytime.FilterStrftime(format, moment, utc), nil
}

func parseTime(c *jinja.Call, text string) (any, error) {
	format, err := c.Text(0, "%Y-%m-%d %H:%M:%S")
	if err != nil {
		return nil, err
	}
	return pytime.Strptime(text, format)
}
