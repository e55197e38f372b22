package pyvalue

import (
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Trusted returns a copy of v in which each text that holds Jinja is a template, as by [value.Trusted].
func Trusted[T any](v T, file string, line int) T {
	trusted, _ := value.MapLeaves(v, func(leaf any) any {
		if text, isText := leaf.(string); isText {
			return value.Trusted(text, file, line)
		}
		return leaf
	}).(T)
	return trusted
}

// FromISO reads what the isoformat of a date or a datetime gives.
func FromISO(text string) (any, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return value.Date{Time: day}, nil
	}
	if moment, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil {
		return value.DateTime{Time: moment, Zoned: true}, nil
	}
	moment, err := time.Parse("2006-01-02T15:04:05", text)
	return value.DateTime{Time: moment}, err
}

// FromPairs is dict(pairs). It reports false unless each is a key and a value.
func FromPairs(pairs []any) (*value.Dict, bool) {
	dict := value.NewDict(len(pairs))
	for _, element := range pairs {
		pair, _ := value.Items(element)
		if len(pair) != 2 || !value.Hashable(pair[0]) {
			return nil, false
		}
		if text, ok := pair[0].(value.Unsafe); ok {
			pair[0] = string(text)
		}
		dict.Store(pair[0], pair[1])
	}
	return dict, true
}
