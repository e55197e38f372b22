package filters

import (
	"errors"
	"math"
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
		moment = time.Unix(int64(math.Floor(seconds)), 0)
	} else {
		return "", errors.New("the time must be a number of seconds since 1970")
	}
	if c.Bool(1, false) {
		moment = moment.In(time.FixedZone("GMT", 0))
	}
	return pytime.CStrftime(format, moment), nil
}

func parseTime(c *jinja.Call, text string) (any, error) {
	format, err := c.Text(0, "%Y-%m-%d %H:%M:%S")
	if err != nil {
		return nil, err
	}
	return pytime.Strptime(text, format)
}
