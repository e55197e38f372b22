package jinja

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func textMethod(method func(*Call, string) (any, error), required int, params ...string) *Function {
	return &Function{Params: params, Required: required, Run: on(method)}
}

func textMethods() methods {
	table := methods{
		"upper": simple(Upper), "lower": simple(Lower), "casefold": simple(casefold),
		"capitalize": simple(capitalize), "title": simple(title), "swapcase": simple(swapCase),

		"strip":  stripper(strings.TrimFunc),
		"lstrip": stripper(strings.TrimLeftFunc),
		"rstrip": stripper(strings.TrimRightFunc),

		"removeprefix": affixRemover(strings.TrimPrefix), "removesuffix": affixRemover(strings.TrimSuffix),
		"startswith": affixTest(strings.HasPrefix), "endswith": affixTest(strings.HasSuffix),

		"find": finder(strings.Index, false), "rfind": finder(strings.LastIndex, false),
		"index": finder(strings.Index, true), "rindex": finder(strings.LastIndex, true),
		"count": textMethod(countParts, 1, "sub", "start", "end"),

		"split": splitter(splitFromLeft), "rsplit": splitter(splitFromRight),
		"partition": partitioner(strings.Index, 0), "rpartition": partitioner(strings.LastIndex, 2),
		"splitlines": textMethod(func(c *Call, text string) (any, error) {
			lines := pytext.SplitLines(text, c.Bool(0, false))
			return value.ListOf(lines), c.spendItems(len(lines))
		}, 0, "keepends"),

		"ljust": justifier('<'), "rjust": justifier('>'), "center": justifier('^'),
		"zfill":      textMethod(zeroFill, 1, "width"),
		"expandtabs": textMethod(expandTabs, 0, "tabsize"),

		"join":      textMethod(joinTexts, 1, "iterable"),
		"replace":   textMethod(replaceParts, 2, "old", "new", "count"),
		"translate": textMethod(translate, 1, "table"),
		"maketrans": textMethod(makeTranslation, 1, "x", "y", "z"),
		"encode":    textMethod(encode, 0, "encoding", "errors"),

		"format": {Rest: true, Keywords: true, Mode: Lazy, Run: on(func(c *Call, text string) (any, error) {
			return (&formatter{session: c.Session, positional: c.Rest, named: c.Keywords}).expand(text, 0)
		})},
		"format_map": lazyMethod(func(c *Call, text string) (any, error) {
			named, _ := c.Mapping(c.Arg(0, nil))
			return (&formatter{session: c.Session, named: named}).expand(text, 0)
		}, 1, "mapping"),
	}
	maps.Copy(table, textPredicates())
	return table
}

func textPredicates() methods {
	all := func(holds func(rune) bool) func(string) bool {
		return func(text string) bool { return text != "" && strings.TrimLeftFunc(text, holds) == "" }
	}
	only := func(inCase func(rune) bool) func(string) bool {
		return func(text string) bool {
			return strings.ContainsFunc(text, inCase) && all(func(r rune) bool { return inCase(r) || !isCased(r) })(text)
		}
	}
	return methods{
		"isalpha":   simple(all(unicode.IsLetter)),
		"isalnum":   simple(all(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })),
		"isdecimal": simple(all(unicode.IsDigit)),
		"isdigit": simple(all(func(r rune) bool {
			return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉①②③④⑤⑥⑦⑧⑨", r)
		})),
		"isnumeric":   simple(all(unicode.IsNumber)),
		"isspace":     simple(all(pytext.IsSpace)),
		"isascii":     simple(pytext.IsASCII),
		"islower":     simple(only(isLower)),
		"isupper":     simple(only(isUpper)),
		"istitle":     simple(func(text string) bool { return strings.ContainsFunc(text, isCased) && title(text) == text }),
		"isprintable": simple(func(text string) bool { return text == "" || all(unicode.IsPrint)(text) }),
		"isidentifier": simple(func(text string) bool {
			first, _ := utf8.DecodeRuneInString(text)
			return all(isNamePart)(text) && (first == '_' || unicode.IsLetter(first))
		}),
	}
}

func stripper(trim func(string, func(rune) bool) string) *Function {
	return textMethod(func(c *Call, text string) (any, error) {
		if c.Arg(0, nil) == nil {
			return trim(text, pytext.IsSpace), nil
		}
		set, err := c.Text(0, "")
		return trim(text, func(r rune) bool { return strings.ContainsRune(set, r) }), err
	}, 0, "chars")
}

func affixRemover(remove func(string, string) string) *Function {
	return textMethod(func(c *Call, text string) (any, error) {
		affix, err := c.Text(0, "")
		return remove(text, affix), err
	}, 1, "affix")
}

// window returns the part of text between parameters 1 and 2, and the position where it starts.
// That position is -1 if there is no such part, not even an empty one.
func window(c *Call, text string) (part string, start int, err error) {
	if !c.Has(1) && !c.Has(2) {
		return text, 0, nil
	}
	size := utf8.RuneCountInString(text)
	span, err := slicePositions(size, c.Arg(1, nil), c.Arg(2, nil), nil)
	if from, _ := sliceIndex(c.Arg(1, nil), 0); err != nil || from > size || span.Start > span.Stop {
		return "", -1, err
	}
	return substring(text, span.Start, span.Stop), span.Start, nil
}

func affixTest(has func(string, string) bool) *Function {
	return textMethod(func(c *Call, text string) (any, error) {
		part, start, err := window(c, text)
		affixes, several := c.Arg(0, nil).(value.Tuple)
		if !several {
			affixes = value.Tuple{c.Arg(0, nil)}
		}
		for _, affix := range affixes {
			affix, ok := affix.(string)
			if !ok {
				return nil, c.wrongType(0, "text or a tuple of texts")
			}
			if start >= 0 && has(part, affix) {
				return true, nil
			}
		}
		return false, err
	}, 1, "affix", "start", "end")
}

func finder(search func(string, string) int, mustFind bool) *Function {
	return textMethod(func(c *Call, text string) (any, error) {
		wanted, err := c.Text(0, "")
		if err != nil {
			return nil, err
		}
		part, start, err := window(c, text)
		if i := search(part, wanted); i >= 0 && start >= 0 {
			return start + utf8.RuneCountInString(part[:i]), nil
		}
		if mustFind && err == nil {
			err = errors.New("the text does not hold that part")
		}
		return -1, err
	}, 1, "sub", "start", "end")
}

func countParts(c *Call, text string) (any, error) {
	wanted, err := c.Text(0, "")
	if err != nil {
		return nil, err
	}
	part, start, err := window(c, text)
	if start < 0 {
		return 0, err
	}
	return strings.Count(part, wanted), nil
}

var errEmptySeparator = errors.New("the separator cannot be empty")

// splitter makes split and rsplit. An empty separator stands for runs of white space.
func splitter(split func(text, separator string, cuts int) []string) *Function {
	return textMethod(func(c *Call, text string) (any, error) {
		cuts, err := c.Int(1, -1)
		if err != nil {
			return nil, err
		}
		if cuts < 0 || cuts > MaxItems {
			cuts = MaxItems
		}
		var separator string
		if c.Arg(0, nil) != nil {
			if separator, err = c.Text(0, ""); err != nil {
				return nil, err
			}
			if separator == "" {
				return nil, errEmptySeparator
			}
		}
		parts := split(text, separator, cuts)
		return value.ListOf(parts), c.spendItems(len(parts))
	}, 0, "sep", "maxsplit")
}

func splitFromLeft(text, separator string, cuts int) []string {
	if separator != "" {
		return strings.SplitN(text, separator, min(cuts, strings.Count(text, separator))+1)
	}
	var parts []string
	for {
		text = strings.TrimLeftFunc(text, pytext.IsSpace)
		if text == "" {
			return parts
		}
		end := strings.IndexFunc(text, pytext.IsSpace)
		if end < 0 || len(parts) == cuts {
			return append(parts, text)
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
}

func splitFromRight(text, separator string, cuts int) []string {
	parts := splitFromLeft(reversed(text), reversed(separator), cuts)
	slices.Reverse(parts)
	return each.Map(parts, reversed)
}

func reversed(text string) string {
	out := make([]byte, 0, len(text))
	for text != "" {
		_, size := utf8.DecodeLastRuneInString(text)
		out, text = append(out, text[len(text)-size:]...), text[:len(text)-size]
	}
	return string(out)
}

// partitioner makes partition and rpartition; whole is where the text goes if it has no separator.
func partitioner(search func(string, string) int, whole int) *Function {
	return textMethod(func(c *Call, text string) (any, error) {
		separator, err := c.Text(0, "")
		if err != nil {
			return nil, err
		}
		if separator == "" {
			return nil, errEmptySeparator
		}
		if i := search(text, separator); i >= 0 {
			return value.Tuple{text[:i], separator, text[i+len(separator):]}, nil
		}
		parts := value.Tuple{"", "", ""}
		parts[whole] = text
		return parts, nil
	}, 1, "sep")
}

func justifier(align byte) *Function {
	return textMethod(func(c *Call, text string) (any, error) {
		width, err := c.Int(0, 0)
		if err != nil {
			return nil, err
		}
		fill, err := c.Text(1, " ")
		if err != nil || utf8.RuneCountInString(fill) != 1 {
			return nil, TypeErrorf("the fill must be one character")
		}
		// Unlike a format, center puts the odd character on the left if the width is odd.
		if size := utf8.RuneCountInString(text); align == '^' && width > size && width%2 == 1 && size%2 == 0 {
			text = fill + text
		}
		return pad(text, fill, width, align)
	}, 1, "width", "fillchar")
}

func zeroFill(c *Call, text string) (any, error) {
	width, err := c.Int(0, 0)
	if err != nil {
		return nil, err
	}
	sign := ""
	if strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-") {
		sign, text = text[:1], text[1:]
	}
	digits, err := pad(text, "0", max(width, 0)-len(sign), '>')
	return sign + digits, err
}

func expandTabs(c *Call, text string) (any, error) {
	size, err := c.Int(0, 8)
	if err := cmp.Or(err, CheckText(product(strings.Count(text, "\t"), max(size, 0)))); err != nil {
		return nil, err
	}
	var out strings.Builder
	column := 0
	for _, r := range text {
		switch {
		case r != '\t':
			out.WriteRune(r)
			column++
			if r == '\n' || r == '\r' {
				column = 0
			}
		case size > 0:
			out.WriteString(strings.Repeat(" ", size-column%size))
			column = 0
		}
	}
	return out.String(), nil
}

func joinTexts(c *Call, separator string) (any, error) {
	items, err := c.Elements(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if texts[i], ok = item.(string); !ok {
			return nil, TypeErrorf("item %d is %s, not text", i, value.TypeName(item))
		}
	}
	return JoinText(texts, separator)
}

func replaceParts(c *Call, text string) (any, error) {
	old, errOld := c.Text(0, "")
	replacement, errNew := c.Text(1, "")
	limit, errLimit := c.Int(2, -1)
	if err := cmp.Or(errOld, errNew, errLimit); err != nil {
		return nil, err
	}
	return ReplaceText(text, old, replacement, limit)
}
