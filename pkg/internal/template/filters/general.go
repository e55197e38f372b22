package filters

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jmespath"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// generalFilters are the small filters of community.general.
func generalFilters() table {
	return table{
		"json_query":        lazy("expr", jsonQuery),
		"dict":              lazy("", dictFromPairs),
		"dict_kv":           lazy("key", dictOfOne),
		"groupby_as_dict":   lazy("attribute", groupByAsDict),
		"counter":           strict("", counter),
		"accumulate":        strict("", onItems(accumulate)),
		"version_sort":      strict("?reverse", versionSort),
		"keep_keys":         strict("?target ?matching_parameter", keyFilter(true)),
		"remove_keys":       strict("?target ?matching_parameter", keyFilter(false)),
		"replace_keys":      strict("?target ?matching_parameter", replaceKeys),
		"random_mac":        strict("?seed", onText(randomMAC)),
		"unicode_normalize": strict("?form", onText(normalize)),
		"crc32":             strict("", onText(pure(func(text string) string { return fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(text))) }))),
	}
}

func jsonQuery(c *jinja.Call, in any) (any, error) {
	query, err := c.Text(0, "")
	if err != nil {
		return nil, err
	}
	return jmespath.Search(c.Session, query, in)
}

func dictFromPairs(c *jinja.Call, in any) (any, error) {
	if dict, ok := c.Mapping(in); ok {
		return dict.Clone(), nil
	}
	pairs, err := c.Items(in)
	dict := value.NewDict(len(pairs))
	for _, pair := range pairs {
		key, v, err := unpackPair(c, pair)
		if err := cmp.Or(err, store(c, dict, key, v)); err != nil {
			return nil, err
		}
	}
	return dict, err
}

func dictOfOne(c *jinja.Call, in any) (any, error) {
	dict := value.NewDict(1)
	return dict, store(c, dict, c.Arg(0, nil), in)
}

func groupByAsDict(c *jinja.Call, in any) (any, error) {
	if jinja.IsMapping(in) {
		return nil, wrongType("a list", in)
	}
	return rekeyOnMember(c, in)
}

func counter(c *jinja.Call, in any) (any, error) {
	items, err := c.Items(in)
	if jinja.IsMapping(in) || slices.ContainsFunc(items, isUnhashable) {
		return nil, errors.New("want text, or a list that holds no lists or dicts")
	}
	counts := value.NewDict(0)
	for _, item := range items {
		before, _ := counts.Lookup(item)
		count, _ := before.(int)
		counts.Store(item, count+1)
	}
	return counts, err
}

func accumulate(c *jinja.Call, items []any) (_ any, err error) {
	totals := slices.Clone(items)
	for i := 1; i < len(totals) && err == nil; i++ {
		totals[i], err = c.Operate("+", totals[i-1], totals[i])
	}
	return listOrError(totals, err)
}

func versionSort(c *jinja.Call, in any) (any, error) {
	texts, err := textsOf(in)
	if err != nil {
		return nil, err
	}
	return jinja.SortedBy(pyvalue.Spread(in), value.ListOf(each.Map(texts, looseVersion)).Items, c.Bool(0, false))
}

// keyMatcher returns the test that the matching_parameter asks for, on one target.
func keyMatcher(c *jinja.Call, target any) (pyre.Matcher, error) {
	text, ok := target.(string)
	if !ok || text == "" {
		return nil, errors.New("each target must be text that is not empty")
	}
	switch c.Arg(1, "equal") {
	case "equal":
		return func(key string) (bool, error) { return key == text, nil }, nil
	case "starts_with":
		return func(key string) (bool, error) { return strings.HasPrefix(key, text), nil }, nil
	case "ends_with":
		return func(key string) (bool, error) { return strings.HasSuffix(key, text), nil }, nil
	case "regex":
		return pyre.MatcherOf(text)
	}
	return nil, errors.New("matching_parameter must be equal, starts_with, ends_with or regex")
}

// renameKeys rebuilds each dict of a list. rename gets the position of the first target that a key
// matches, or -1, and returns the new key, or nil to drop the entry.
func renameKeys(c *jinja.Call, in any, targets []any, rename func(key string, target int) any) (any, error) {
	matchers, err := each.Try(targets, func(target any) (pyre.Matcher, error) { return keyMatcher(c, target) })
	items, isList := value.Items(in)
	if err != nil || !isList || len(targets) == 0 {
		return nil, cmp.Or(err, errors.New("want a list of dicts, and at least one target"))
	}
	return listOrError(each.Try(items, func(item any) (_ any, failure error) {
		dict, ok := item.(*value.Dict)
		if !ok || !dict.HasOnlyTextKeys() {
			return nil, wrongType("dicts with text keys", item)
		}
		renamed := value.NewDict(dict.Len())
		for key, v := range dict.All() {
			target := slices.IndexFunc(matchers, func(matches pyre.Matcher) bool {
				found, err := matches(key)
				failure = cmp.Or(failure, err)
				return found
			})
			if newKey := rename(key, target); newKey != nil {
				renamed.Store(newKey, v)
			}
		}
		return renamed, failure
	}))
}

func keyFilter(keepMatches bool) runner {
	return func(c *jinja.Call, in any) (any, error) {
		return renameKeys(c, in, pyvalue.Spread(c.Arg(0, nil)), func(key string, target int) any {
			return onlyIf(target >= 0 == keepMatches, key)
		})
	}
}

func replaceKeys(c *jinja.Call, in any) (any, error) {
	var before, after []any
	for _, target := range pyvalue.Spread(c.Arg(0, nil)) {
		change, _ := target.(*value.Dict)
		before, after = append(before, value.Field[string](change, "before")), append(after, value.Field[string](change, "after"))
	}
	if slices.Contains(after, "") {
		return nil, errors.New("each target must be a dict with the texts before and after")
	}
	return renameKeys(c, in, before, func(key string, target int) any {
		if target < 0 {
			return key
		}
		return after[target]
	})
}

func randomMAC(c *jinja.Call, prefix string) (string, error) {
	const lowest, span = 1 << 36, 1<<40 - 1<<36 // the numbers with ten hex digits
	mac := strings.ToLower(prefix)
	if !matchesWhole(`[0-9a-f]{2}(?::[0-9a-f]{2}){0,4}`, mac) {
		return "", errors.New("want from one to five bytes in hex, such as 52:54:00")
	}
	source, err := newRandom(c, c.Arg(0, nil))
	if err != nil {
		return "", err
	}
	digits := fmt.Sprintf("%x", lowest+source.BelowBig(big.NewInt(span)).Int64())
	for ; len(mac) < len("00:00:00:00:00:00"); digits = digits[2:] {
		mac += ":" + digits[:2]
	}
	return mac, nil
}

func normalize(c *jinja.Call, text string) (string, error) {
	form, ok := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}[value.Str(c.Arg(0, "NFC"))]
	if !ok {
		return "", errors.New("the form must be NFC, NFD, NFKC or NFKD")
	}
	return form.String(text), nil
}
