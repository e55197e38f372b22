package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func sizeFilters() table {
	return table{
		"filesizeformat": strict("?binary", fileSize),
		"human_readable": strict("?isbits ?unit", humanReadable),
		"human_to_bytes": strict("?default_unit ?isbits", onStr(humanToBytes)),
	}
}

// unitLetters holds the letter for each power of 1024.
const unitLetters = "BKMGTPEZY"

func fileSize(c *jinja.Call, in any) (any, error) {
	size, ok := pyFloat(in)
	if !ok {
		return nil, errors.New("the size must be a number")
	}
	base, letters, suffix := 1000.0, "BkMGTPEZY", "B"
	if c.Bool(0, false) {
		base, letters, suffix = 1024, unitLetters, "iB"
	}
	if size == 1 {
		return "1 Byte", nil
	}
	if size < base {
		whole, err := pymath.Int(size)
		return value.Str(whole) + " Bytes", err
	}
	power, next := 1, base*base
	for size >= next && power < len(letters)-1 {
		power, next = power+1, next*base
	}
	return fmt.Sprintf("%.1f %c%s", base*size/next, letters[power], suffix), nil
}

func humanReadable(c *jinja.Call, in any) (any, error) {
	size, err1 := realNumber(in)
	unit, err2 := optionalText(c, 1, "")
	if err := cmp.Or(err1, err2); err != nil {
		return nil, fmt.Errorf("%s: %w", phrase.BadSize, err)
	}
	power := len(unitLetters) - 1
	for ; power > 0; power-- {
		if c.Arg(1, nil) == nil && size >= math.Ldexp(1, 10*power) || strings.EqualFold(unit, unitLetters[power:power+1]) {
			break
		}
	}
	name := "Bytes"
	if c.Bool(0, false) {
		name = "bits"
	}
	if power > 0 {
		name = unitLetters[power:power+1] + name[:1]
	}
	return fmt.Sprintf("%.2f %s", math.Ldexp(size, -10*power), name), nil
}

func humanToBytes(c *jinja.Call, text string) (any, error) {
	g := groupsOf(`([0-9]*\.?[0-9]+)\s*([A-Za-z]*)\s*`, text)
	if g == nil {
		return nil, errors.New("want a number and perhaps a unit, such as 1.5 GB")
	}
	size, _ := pymath.ParseFloat(g[0])
	unit, err := g[1], error(nil)
	if unit == "" {
		unit, err = optionalText(c, 0, "B")
	}
	if err != nil {
		return nil, err
	}
	power, err := unitPower(unit, c.Bool(1, false))
	if err != nil {
		return nil, err
	}
	return pymath.Int(math.RoundToEven(math.Ldexp(size, 10*power)))
}

func unitPower(unit string, isBits bool) (int, error) {
	prefixes := [...]string{"", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"}
	symbol, word := "B", "byte"
	if isBits {
		symbol, word = "b", "bit"
	}
	for power, prefix := range prefixes {
		letter := unitLetters[power : power+1]
		if strings.EqualFold(unit, letter) || strings.EqualFold(unit, prefix+word) || power > 0 && unit == letter+symbol {
			return power, nil
		}
	}
	return 0, fmt.Errorf("the unit must be written like M, M%s or mega%s", symbol, word)
}
