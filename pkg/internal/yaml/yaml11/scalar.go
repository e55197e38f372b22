package yaml11

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	unsafeTag      = "!unsafe"
	keepAsTextHint = "if it is meant as text, put quotes around it"
	// maxDigits is Python's own bound on the length of an integer in text.
	maxDigits = 4300
)

// No message here quotes the value, because it may be a password.
var (
	errTag  = diag.WithHint(errors.New("the value starts with a ! tag that is unknown or does not fit it"), keepAsTextHint)
	errDate = diag.WithHint(errors.New("the value has the form of a date, but there is no such date"), keepAsTextHint)
	errInt  = diag.WithHint(errors.New("the value is not a valid integer"), keepAsTextHint)
)

// The forms of plain scalars in YAML 1.1, as far as Ansible follows it.
var (
	intForm   = form(`[-+]?(0b[01_]+|0x[[:xdigit:]_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)`)
	floatForm = form(`([-+]?\d[\d_]*\.|\.\d)[\d_]*([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)`)
	timeForm  = form(`(\d{4})-(\d\d?)-(\d\d?)(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|[-+]\d\d?(?::\d\d)?))?)?`)
)

func form(pattern string) func() *regexp.Regexp {
	return once.Regexp(`^(?:` + pattern + `)\n?$`)
}

// Scalar returns the value that text has in YAML 1.1 when it is written without quotes.
func Scalar(text string) (any, error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true, nil
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false, nil
	case "=", "<<":
		return nil, diag.WithHint(fmt.Errorf("a bare %s is not a value in YAML 1.1", text), keepAsTextHint)
	}
	if strings.IndexByte("0123456789+-.", text[0]) < 0 || strings.Count(text, ".") > 1 { // a version, or an address
		return text, nil
	}
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return n, nil
	}
	switch {
	case intForm().MatchString(text):
		return parseInt(text)
	case floatForm().MatchString(text):
		return parseFloat(text)
	case len(text) >= len(time.DateOnly) && text[4] == '-' && timeForm().MatchString(text): // 2024-1-5 is text
		return parseTime(text)
	}
	return text, nil
}

func taggedScalar(tag, text string) (any, error) {
	switch tag {
	case "!!str", "!!python/unicode":
		return text, nil
	case "!vault", "!vault-encrypted":
		return value.Sealed(text), nil
	case "!!null":
		return nil, nil
	case "!!int":
		return parseInt(text)
	case "!!float":
		return parseFloat(text)
	case "!!timestamp":
		return parseTime(text)
	case "!!bool":
		v, _ := Scalar(strings.ToLower(text))
		if truth, ok := v.(bool); ok {
			return truth, nil
		}
	case "!!binary":
		if data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
			return value.Bytes(data), nil
		}
	}
	return nil, errTag
}

// splitSign also drops the underscores and spaces that a number may have.
func splitSign(text string) (negative bool, digits string) {
	digits, negative = strings.CutPrefix(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), "-")
	return negative, strings.TrimPrefix(digits, "+")
}

func parseInt(text string) (any, error) {
	negative, digits := splitSign(text)
	if len(digits) > maxDigits {
		return nil, errInt
	}
	total := new(big.Int)
	base := 0 // by its prefix
	if strings.Contains(digits, ":") {
		base = 10
	}
	for place := range strings.SplitSeq(digits, ":") {
		n, ok := new(big.Int).SetString(place, base)
		if !ok {
			return nil, errInt
		}
		total.Add(total.Mul(total, big.NewInt(60)), n)
	}
	if negative {
		total.Neg(total)
	}
	return value.Int(total), nil
}

func parseFloat(text string) (any, error) {
	negative, digits := splitSign(strings.ToLower(text))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	places := strings.Split(digits, ":")
	total := 0.0
	for i := range places {
		n, err := strconv.ParseFloat(places[len(places)-1-i], 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return nil, errTag
		}
		total += float64(n * math.Pow(60, float64(i)))
	}
	if negative {
		total = -total
	}
	return total, nil
}

func parseTime(text string) (any, error) {
	parts := timeForm().FindStringSubmatch(text)
	if parts == nil {
		return nil, errTag
	}
	var fields [6]int
	for i := range fields {
		fields[i], _ = strconv.Atoi(parts[i+1]) // digits, or absent
	}
	microseconds, _ := strconv.Atoi((parts[7] + "000000")[:6])
	zone, zoneOK := parseZone(parts[8])
	moment := time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], microseconds*1000, zone)
	normal := [6]int{moment.Year(), int(moment.Month()), moment.Day(), moment.Hour(), moment.Minute(), moment.Second()}
	switch {
	case normal != fields || fields[0] == 0 || !zoneOK:
		return nil, errDate
	case parts[4] == "":
		return value.Date{Time: moment}, nil
	}
	return value.DateTime{Time: moment, Zoned: parts[8] != ""}, nil
}

func parseZone(text string) (*time.Location, bool) {
	if text == "" || text == "Z" {
		return time.UTC, true
	}
	hourText, minuteText, _ := strings.Cut(text[1:], ":")
	hours, _ := strconv.Atoi(hourText)
	minutes, _ := strconv.Atoi(minuteText)
	offset := (hours*60 + minutes) * 60
	valid := offset < 24*60*60
	if text[0] == '-' {
		offset = -offset
	}
	return time.FixedZone("", offset), valid
}
