package pytime

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	monthNames = "january|february|march|april|may|june|july|august|september|october|november|december"
	dayNames   = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
	monthStems = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
	dayStems   = "mon|tue|wed|thu|fri|sat|sun"
	weekNumber = `5[0-3]|[0-4]?\d`
)

// fieldPatterns has what each directive accepts, the longest reading first.
var fieldPatterns = map[rune]string{
	'Y': `\d{4}`,
	'G': `\d{4}`,
	'y': `\d{2}`,
	'm': `1[0-2]|0?[1-9]`,
	'B': monthNames,
	'b': monthStems,
	'd': `3[01]|[12]\d|[0 ]?[1-9]`,
	'j': `36[0-6]|3[0-5]\d|[12]\d\d|0?[1-9]\d|0?0?[1-9]`,
	'U': weekNumber,
	'W': weekNumber,
	'V': weekNumber,
	'w': `[0-6]`,
	'u': `[1-7]`,
	'A': dayNames,
	'a': dayStems,
	'H': `2[0-3]|[01 ]?\d`,
	'I': `1[0-2]|[0 ]?[1-9]`,
	'p': `am|pm`,
	'M': `[0-5]?\d`,
	'S': `6[01]|[0-5]?\d`,
	'f': `\d{1,6}`,
	'z': `[+-]\d\d:?[0-5]\d(?::?[0-5]\d)?|(?-i:Z)`,
}

func fieldPattern(letter rune) string {
	if letter == 'Z' {
		zone, _ := time.Now().Zone()
		return `utc|gmt|` + pyre.Escape(zone)
	}
	return fieldPatterns[letter]
}

// patternOf returns the regular expression for a format, and the directive of each of its groups.
func patternOf(format string) (pattern string, letters []rune, err error) {
	format = strings.NewReplacer("%%", "%%", "%c", "%a %b %d %H:%M:%S %Y", "%x", "%m/%d/%y", "%X", "%H:%M:%S",
		"%T", "%H:%M:%S", "%R", "%H:%M", "%r", "%I:%M:%S %p", "%e", "%d", "%h", "%b", "%k", "%H", "%l", "%I", "%P", "%p",
	).Replace(format)
	var out strings.Builder
	inDirective, inSpace := false, false
	for _, r := range format {
		switch {
		case inDirective && strings.ContainsRune("-_0^#EO", r):
		case inDirective && r != '%':
			if fieldPattern(r) == "" || slices.Contains(letters, r) {
				return "", nil, fmt.Errorf("the directive %%%c is unknown or repeated", r)
			}
			out.WriteString("(" + fieldPattern(r) + ")")
			letters, inDirective = append(letters, r), false
		case r == '%' && !inDirective:
			inDirective = true
		case !unicode.IsSpace(r):
			out.WriteString(pyre.Escape(string(r)))
			inDirective = false
		case !inSpace:
			out.WriteString(`\s+`)
		}
		inSpace = unicode.IsSpace(r)
	}
	if inDirective {
		return "", nil, errors.New("the format ends in %")
	}
	return out.String(), letters, nil
}

// Strptime is datetime.strptime.
func Strptime(text, format string) (value.DateTime, error) {
	pattern, letters, err := patternOf(format)
	if err != nil {
		return value.DateTime{}, err
	}
	re, err := pyre.Compile(pattern+"(.*)", pyre.IgnoreCase|pyre.ASCII|pyre.DotAll)
	if err != nil {
		return value.DateTime{}, err
	}
	match, err := re.Match(text)
	if err != nil {
		return value.DateTime{}, err
	}
	if match == nil || match.Groups()[len(letters)] != "" {
		return value.DateTime{}, fmt.Errorf("the text is not a time in the format %q", format)
	}
	found := fields{'Y': 1900, 'm': 1, 'd': 1}
	for i, field := range match.Groups()[:len(letters)] {
		found.set(letters[i], strings.ToLower(strings.TrimSpace(field)))
	}
	return found.moment()
}

// fields holds what was read, under the letters of the directives. 'u' counts from Monday as 1.
type fields map[rune]int

func (f fields) set(letter rune, text string) {
	n, _ := strconv.Atoi(text)
	switch letter {
	case 'y':
		f['Y'] = 1969 + (n+31)%100
	case 'B', 'b':
		f['m'] = 1 + strings.Index(monthStems, text[:3])/4
	case 'A', 'a':
		f['u'] = 1 + strings.Index(dayStems, text[:3])/4
	case 'w':
		f['u'] = 1 + (n+6)%7
	case 'p':
		f['p'] = 12 * strings.Index("ap", text[:1])
	case 'f':
		f['f'], _ = strconv.Atoi((text + "00000000")[:9])
	case 'z':
		hhmmss, _ := strconv.Atoi((strings.ReplaceAll(text, ":", "") + "000000")[:7]) // 0 for Z
		f['z'] = hhmmss/10000*3600 + hhmmss/100%100*60 + hhmmss%100
	default:
		f[letter] = n
	}
}

func (f fields) has(letter rune) bool {
	_, ok := f[letter]
	return ok
}

func (f fields) moment() (value.DateTime, error) {
	day, err := f.day()
	if err != nil {
		return value.DateTime{}, err
	}
	if f.has('I') {
		f['H'] = f['I']%12 + f['p']
	}
	if f['S'] > 59 || day.Year() < 1 || max(f['z'], -f['z']) >= 24*60*60 {
		return value.DateTime{}, errors.New("there is no such time")
	}
	zone := time.UTC
	if f['z'] != 0 {
		zone = time.FixedZone("", f['z'])
	}
	t := time.Date(day.Year(), day.Month(), day.Day(), f['H'], f['M'], f['S'], f['f'], zone)
	return value.DateTime{Time: t, Zoned: f.has('z')}, nil
}

func (f fields) day() (time.Time, error) {
	january := func(year, day int) time.Time { return time.Date(year, 1, day, 0, 0, 0, 0, time.UTC) }
	sinceMonday := func(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }
	switch first := january(f['Y'], 1); {
	case f.has('G') != f.has('V') || f.has('G') && (!f.has('u') || f.has('j')):
		return time.Time{}, errors.New("%G, %V and a day of the week go together")
	case f.has('G'):
		return january(f['G'], 4-sinceMonday(january(f['G'], 4))+7*(f['V']-1)+f['u']-1), nil
	case f.has('j'):
		return january(f['Y'], f['j']), nil
	case f.has('u') && f.has('W'):
		return january(f['Y'], dayInWeek(f['W'], f['u']-1, sinceMonday(first))), nil
	case f.has('u') && f.has('U'):
		return january(f['Y'], dayInWeek(f['U'], f['u']%7, int(first.Weekday()))), nil
	}
	day := time.Date(f['Y'], time.Month(f['m']), f['d'], 0, 0, 0, 0, time.UTC)
	if day.Day() != f['d'] {
		return time.Time{}, errors.New("the month has no such day")
	}
	return day, nil
}

// dayInWeek returns a day of the year. Week 1 is the first whole week, and week 0 holds New Year's Day.
func dayInWeek(week, weekday, newYearsWeekday int) int {
	if week == 0 {
		return 1 + weekday - newYearsWeekday
	}
	return 1 + (7-newYearsWeekday)%7 + 7*(week-1) + weekday
}
