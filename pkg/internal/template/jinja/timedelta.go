package jinja

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// TimeDelta is a Python datetime.timedelta.
type TimeDelta struct {
	Micros int64
}

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 24 * 60 * 60 * microsPerSecond
)

var errDateRange = errors.New("the date or duration is out of range")

// parts splits a duration as Python does: only the days can be negative.
func (d TimeDelta) parts() (days, seconds, micros int) {
	whole, rest := d.Micros/microsPerDay, d.Micros%microsPerDay
	if rest < 0 {
		whole, rest = whole-1, rest+microsPerDay
	}
	return int(whole), int(rest / microsPerSecond), int(rest % microsPerSecond)
}

// TypeName implements value.Object.
func (TimeDelta) TypeName() string { return "timedelta" }

// Repr implements value.Object.
func (d TimeDelta) Repr() string {
	days, seconds, micros := d.parts()
	var fields []string
	for i, n := range []int{days, seconds, micros} {
		if n != 0 {
			fields = append(fields, fmt.Sprintf("%s=%d", []string{"days", "seconds", "microseconds"}[i], n))
		}
	}
	if fields == nil {
		return "datetime.timedelta(0)"
	}
	return "datetime.timedelta(" + strings.Join(fields, ", ") + ")"
}

func (d TimeDelta) String() string {
	days, seconds, micros := d.parts()
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if micros != 0 {
		text += fmt.Sprintf(".%06d", micros)
	}
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

func (d TimeDelta) attribute(_ *Session, name string) (any, bool, error) {
	days, seconds, micros := d.parts()
	n, ok := map[string]int{"days": days, "seconds": seconds, "microseconds": micros}[name]
	return n, ok, nil
}

func timeDeltaMethods() methods {
	return methods{"total_seconds": simple(func(d TimeDelta) float64 { return float64(d.Micros) / microsPerSecond })}
}

// operateTimes does the arithmetic of dates and durations.
func operateTimes(op string, a, b any) (result any, ok bool, err error) {
	if _, second := b.(TimeDelta); !second && op == "+" || isNumber(a) && op == "*" {
		a, b = b, a
	}
	switch a := a.(type) {
	case TimeDelta:
		return a.operate(op, b)
	case value.Date:
		if other, ok := b.(value.Date); ok && op == "-" {
			return TimeDelta{a.UnixMicro() - other.UnixMicro()}, true, nil
		}
		if delta, ok := b.(TimeDelta); ok {
			days, _, _ := delta.parts()
			moved, ok, err := shift(op, a.Time, TimeDelta{int64(days) * microsPerDay})
			return value.Date{Time: moved}, ok, err
		}
	case value.DateTime:
		if other, ok := b.(value.DateTime); ok && op == "-" && a.Zoned == other.Zoned {
			return TimeDelta{a.UnixMicro() - other.UnixMicro()}, true, nil
		}
		if delta, ok := b.(TimeDelta); ok {
			moved, ok, err := shift(op, a.Time, delta)
			return value.DateTime{Time: moved, Zoned: a.Zoned}, ok, err
		}
	}
	return nil, false, nil
}

func shift(op string, t time.Time, by TimeDelta) (moved time.Time, ok bool, err error) {
	if op == "-" {
		by.Micros = -by.Micros
	}
	moved = time.UnixMicro(t.UnixMicro() + by.Micros).In(t.Location())
	return moved, op == "+" || op == "-", checkYear(moved)
}

func checkYear(t time.Time) error {
	if t.Year() < 1 || t.Year() > 9999 {
		return errDateRange
	}
	return nil
}

func (d TimeDelta) operate(op string, operand any) (result any, ok bool, err error) {
	other, isDelta := operand.(TimeDelta)
	switch {
	case isDelta && op != "*" && op != "**":
		operand = int(other.Micros)
	case !isNumber(operand) || op != "*" && op != "/" && op != "//":
		return nil, false, nil
	}
	result, err = operateNumbers(op, int(d.Micros), operand)
	if err != nil || isDelta && (op == "/" || op == "//") {
		return result, true, err
	}
	if f, isFloat := result.(float64); isFloat && math.Abs(f) < math.MaxInt64 {
		result = int(math.RoundToEven(f))
	}
	micros, fits := result.(int)
	if !fits {
		return nil, true, errDateRange
	}
	return TimeDelta{int64(micros)}, true, nil
}
