package filters

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func versionTests() table {
	version := strict("version ?operator ?strict ?version_type", compareVersions)
	return table{"version": version, "version_compare": version}
}

// versionOperators says whether a lower, an equal and a higher version passes.
var versionOperators = map[string][3]bool{
	"==": {false, true, false}, "=": {false, true, false}, "eq": {false, true, false},
	"!=": {true, false, true}, "<>": {true, false, true}, "ne": {true, false, true},
	"<": {true, false, false}, "lt": {true, false, false},
	"<=": {true, true, false}, "le": {true, true, false},
	">": {false, false, true}, "gt": {false, false, true},
	">=": {false, true, true}, "ge": {false, true, true},
}

// A versionScheme turns a version into a tuple that sorts as the version does, or nil if it is malformed.
type versionScheme func(text string) value.Tuple

var versionSchemes = map[string]versionScheme{
	"loose": looseVersion, "strict": strictVersion, "semver": semanticVersion, "semantic": semanticVersion, "pep440": pep440Version,
}

func compareVersions(c *jinja.Call, in any) (any, error) {
	schemeName := "loose"
	if c.Bool(2, false) {
		schemeName = "strict"
	} else if c.Bool(3, false) {
		schemeName = value.Str(c.Arg(3, nil))
	}
	parse, knownScheme := versionSchemes[schemeName]
	passes, knownOperator := versionOperators[value.Str(c.Arg(1, "eq"))]
	switch {
	case c.Arg(2, nil) != nil && c.Arg(3, nil) != nil:
		return nil, errors.New("give strict or version_type, not both")
	case !value.Truthy(in):
		return nil, phrase.Errorf(phrase.EmptyVersion)
	case !c.Bool(0, false):
		return nil, phrase.Errorf(phrase.EmptyOtherVersion)
	case !knownScheme:
		return nil, errors.New("version_type must be loose, strict, semver, semantic or pep440")
	case !knownOperator:
		return nil, errors.New("the operator must be one of ==, !=, <, <=, >, >=, eq, ne, lt, le, gt and ge")
	}
	a, b := parse(value.Str(in)), parse(value.Str(c.Arg(0, nil)))
	if a == nil || b == nil {
		return nil, fmt.Errorf("a version is not of the type %s", schemeName)
	}
	sign, err := jinja.Compare(a, b)
	if err != nil {
		return nil, jinja.TypeErrorf("one version has a number where the other has a word")
	}
	return passes[1+sign], nil
}

// numberOrWord reads digits as a number.
func numberOrWord(part string) any {
	if strings.Trim(part, "0123456789") != "" {
		return part
	}
	if n, ok := pymath.ParseInt(part, 10); ok {
		return n
	}
	return part
}

// looseVersion cuts text into runs of digits, of lower-case letters, and of anything else but dots.
func looseVersion(text string) value.Tuple {
	kind := func(char byte) int {
		switch {
		case '0' <= char && char <= '9':
			return 1
		case 'a' <= char && char <= 'z':
			return 2
		}
		return 0
	}
	parts := make(value.Tuple, 0, 4)
	for field := range strings.SplitSeq(text, ".") {
		start := 0
		for i := 1; i <= len(field); i++ {
			if i == len(field) || kind(field[i]) != kind(field[start]) {
				parts, start = append(parts, numberOrWord(field[start:i])), i
			}
		}
	}
	return parts
}

func numberOrZero(digits string) any {
	return numberOrWord("0" + digits)
}

func strictVersion(text string) value.Tuple {
	g := groupsOf(`(?a)(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?\n?`, text)
	if g == nil {
		return nil
	}
	return value.Tuple{numberOrZero(g[0]), numberOrZero(g[1]), numberOrZero(g[2]), g[3] == "", g[3], numberOrZero(g[4])}
}

// labels ranks the parts of a suffix, with all numbers on one side of all words.
func labels(parts []string, numbersFirst bool) (ranked value.Tuple) {
	for _, part := range parts {
		label := numberOrWord(part)
		ranked = append(ranked, is[string](label) == numbersFirst, label)
	}
	return ranked
}

func semanticVersion(text string) value.Tuple {
	const number = `(0|[1-9]\d*)`
	const label = `(?:0|[1-9]\d*|\d*[a-zA-Z-][\da-zA-Z-]*)`
	g := groupsOf(`(?a)`+number+`\.`+number+`\.`+number+`(?:-(`+label+`(?:\.`+label+`)*))?(?:\+[\da-zA-Z-]+(?:\.[\da-zA-Z-]+)*)?\n?`, text)
	if g == nil {
		return nil
	}
	return value.Tuple{numberOrZero(g[0]), numberOrZero(g[1]), numberOrZero(g[2]), g[3] == "", labels(strings.Split(g[3], "."), true)}
}

func pep440Version(text string) value.Tuple {
	const (
		release = `(?a)v?(?:(\d+)!)?(\d+(?:\.\d+)*)`
		pre     = `(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?`
		post    = `(-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?`
		dev     = `([-_.]?dev[-_.]?(\d*))?`
		local   = `(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?`
	)
	g := groupsOf(release+pre+post+dev+local, strings.ToLower(strings.TrimSpace(text)))
	if g == nil {
		return nil
	}
	numbers := value.Tuple(each.Map(strings.Split(g[1], "."), numberOrZero))
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	isPost, isDev := g[4] != "", g[7] != ""
	phase := "final"
	switch {
	case g[2] != "":
		phase = map[byte]string{'a': "alpha", 'b': "beta", 'c': "candidate", 'p': "candidate", 'r': "candidate"}[g[2][0]]
	case isDev && !isPost:
		phase = "dev"
	}
	return value.Tuple{
		numberOrZero(g[0]), numbers,
		slices.Index([]string{"dev", "alpha", "beta", "candidate", "final"}, phase), numberOrZero(g[3]),
		isPost, numberOrZero(g[5] + g[6]), !isDev, numberOrZero(g[8]),
		labels(strings.FieldsFunc(g[9], func(r rune) bool { return strings.ContainsRune("-_.", r) }), false),
	}
}
