package filters

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func regexFilters() table {
	return table{
		"regex_replace": strict("?pattern ?replacement ?ignorecase ?multiline ?count ?mandatory_count", onStr(regexReplace)),
		"regex_search":  strict("regex * **", onStr(regexSearch)),
		"regex_findall": strict("regex ?multiline ?ignorecase", onStr(regexFindAll)),
		"regex_escape":  strict("?re_type", onStr(regexEscape)),
	}
}

func regexTests() table {
	const signature = "?pattern ?ignorecase ?multiline"
	return table{
		"match":  strict(signature, regexTest("match")),
		"search": strict(signature, regexTest("search")),
		"regex":  strict(signature+" ?match_type", regexTest("search")),
	}
}

// compilePattern compiles the first argument.
func compilePattern(c *jinja.Call, ignoreCase, multiline bool) (*pyre.Regexp, error) {
	pattern, err := c.Text(0, "")
	if err != nil {
		return nil, err
	}
	var flags pyre.Flags
	if ignoreCase {
		flags |= pyre.IgnoreCase
	}
	if multiline {
		flags |= pyre.Multiline
	}
	return pyre.Compile(pattern, flags)
}

func regexReplace(c *jinja.Call, text string) (string, error) {
	re, err1 := compilePattern(c, c.Bool(2, false), c.Bool(3, false))
	replacement, err2 := c.Text(1, "")
	count, err3 := c.Int(4, 0)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return "", err
	}
	result, replaced, err := re.Replace(text, replacement, count, jinja.MaxText)
	if wanted := c.Arg(5, 0); err == nil && value.Truthy(wanted) && !value.Equal(wanted, replaced) {
		return "", fmt.Errorf("the pattern matched %d times, but mandatory_count is %s", replaced, value.Repr(wanted))
	}
	return result, err
}

func regexSearch(c *jinja.Call, text string) (any, error) {
	re, err := compilePattern(c, value.Truthy(pyvalue.Get(c.Keywords, "ignorecase", false)), value.Truthy(pyvalue.Get(c.Keywords, "multiline", false)))
	if err != nil {
		return nil, err
	}
	groups, err := each.Try(c.Rest, func(reference any) (int, error) { return groupNumber(re, value.Str(reference)) })
	if err != nil {
		return nil, err
	}
	match, err := re.Search(text)
	if match == nil {
		return nil, err
	}
	if len(groups) == 0 {
		whole, _ := match.Group(0)
		return whole, nil
	}
	return listOrError(each.Try(groups, func(group int) (any, error) {
		if group > re.Groups() {
			return nil, errors.New("the pattern has no such group")
		}
		part, matched := match.Group(group)
		return onlyIf(matched, part), nil
	}))
}

// groupNumber reads \1 or \g<name>. An unknown name gives a number past the last group.
func groupNumber(re *pyre.Regexp, reference string) (int, error) {
	if name, ok := strings.CutPrefix(reference, `\g<`); ok && strings.Contains(name, ">") {
		if number, ok := re.GroupIndex(name[:strings.LastIndexByte(name, '>')]); ok {
			return number, nil
		}
		return re.Groups() + 1, nil
	}
	rest, ok := strings.CutPrefix(reference, `\`)
	number, err := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
	if !ok || err != nil {
		return 0, errors.New(`a group is asked for as '\1' or '\g<name>'`)
	}
	return number, nil
}

func regexFindAll(c *jinja.Call, text string) (any, error) {
	re, err := compilePattern(c, c.Bool(2, false), c.Bool(1, false))
	if err != nil {
		return nil, err
	}
	matches, err := re.FindAll(text, jinja.MaxItems+1)
	if err := cmp.Or(err, jinja.CheckItems(len(matches))); err != nil {
		return nil, err
	}
	found := make([]any, len(matches))
	for i, match := range matches {
		if re.Groups() <= 1 {
			found[i], _ = match.Group(re.Groups())
			continue
		}
		found[i] = value.Tuple(value.ListOf(match.Groups()).Items)
	}
	return value.NewList(found...), nil
}

func regexEscape(c *jinja.Call, text string) (string, error) {
	switch c.Arg(0, "python") {
	case "python":
		return pyre.Escape(text), nil
	case "posix_basic":
		return strings.NewReplacer(`[`, `\[`, `]`, `\]`, `.`, `\.`, `^`, `\^`, `$`, `\$`, `*`, `\*`, `\`, `\\`).Replace(text), nil
	}
	return "", errors.New("re_type must be python or posix_basic")
}

func regexTest(usualType string) runner {
	return onStr(func(c *jinja.Call, text string) (bool, error) {
		re, err := compilePattern(c, c.Bool(1, false), c.Bool(2, false))
		if err != nil {
			return false, err
		}
		var match *pyre.Match
		switch c.Arg(3, usualType) {
		case "search":
			match, err = re.Search(text)
		case "match":
			match, err = re.Match(text)
		case "fullmatch":
			match, err = re.FullMatch(text)
		default:
			err = phrase.Errorf(phrase.BadMatchType + " Use search, match or fullmatch")
		}
		return match != nil, err
	})
}

// groupsOf matches all of text against one of this package's own patterns. It returns nil for no match.
func groupsOf(pattern, text string) []string {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil
	}
	match, _ := re.FullMatch(text)
	if match == nil {
		return nil
	}
	return match.Groups()
}

func matchesWhole(pattern, text string) bool {
	return groupsOf(pattern, text) != nil
}
