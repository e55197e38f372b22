package filters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func textFilters() table {
	return table{
		"string":     lazy("", toString),
		"lower":      strict("", onStr(pure(jinja.Lower))),
		"upper":      strict("", onStr(pure(jinja.Upper))),
		"capitalize": strict("", onStr(method("capitalize"))),
		"title":      strict("", onStr(pure(title))),
		"trim":       strict("?chars", onStr(method("strip", nil))),
		"replace":    strict("old new ?count", onStr(replace)),
		"split":      strict("?sep ?maxsplit", onText(method("split", nil, -1))),
		"format":     strict("* **", onStr(format)),
		"truncate":   strict("?length ?killwords ?end ?leeway", truncate),
		"wordcount":  strict("", onStr(pure(wordCount))),
		"quote":      strict("", shellQuote),
	}
}

func toString(c *jinja.Call, in any) (any, error) { return c.Str(in) }

// method makes a filter or test of a Python method of text, given the defaults of its parameters.
func method(name string, defaults ...any) func(*jinja.Call, string) (any, error) {
	return func(c *jinja.Call, text string) (any, error) {
		args := make([]any, len(defaults))
		for i, fallback := range defaults {
			args[i] = c.Arg(i, fallback)
		}
		return jinja.Method(c, text, name, args...)
	}
}

var titleWord = once.Regexp(`[^-({[<` + pytext.Spaces + `]+`)

// title differs from Python's method in that an apostrophe or a digit starts no new word.
func title(text string) string {
	return titleWord().ReplaceAllStringFunc(text, func(word string) string {
		_, size := utf8.DecodeRuneInString(word)
		return jinja.Upper(word[:size]) + jinja.Lower(word[size:])
	})
}

func replace(c *jinja.Call, text string) (string, error) {
	count, err := optionalInt(c, 2, -1)
	if err != nil {
		return "", err
	}
	return jinja.ReplaceText(text, value.Str(c.Arg(0, nil)), value.Str(c.Arg(1, nil)), count)
}

func format(c *jinja.Call, pattern string) (any, error) {
	switch {
	case c.Keywords.Len() == 0:
		return c.Operate("%", pattern, value.Tuple(slices.Clone(c.Rest)))
	case len(c.Rest) > 0:
		return nil, errors.New("give the values by position or by name, not both")
	}
	return c.Operate("%", pattern, c.Keywords)
}

func truncate(c *jinja.Call, in any) (any, error) {
	length, err1 := c.Int(0, 255)
	end, err2 := c.Text(2, "...")
	leeway, err3 := optionalInt(c, 3, 5)
	size, err4 := jinja.Len(in)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	least := utf8.RuneCountInString(end)
	if length < least || leeway < 0 {
		return nil, fmt.Errorf("the length must be at least %d, and the leeway at least 0", least)
	}
	if size-leeway <= length {
		return in, nil
	}
	text, ok := in.(string)
	if !ok {
		return nil, wrongType("text", in)
	}
	kept := string([]rune(text)[:length-least])
	if lastSpace := strings.LastIndexByte(kept, ' '); lastSpace >= 0 && !c.Bool(1, false) {
		kept = kept[:lastSpace]
	}
	return kept + end, nil
}

func wordCount(text string) int {
	return len(strings.FieldsFunc(text, func(r rune) bool { return !pytext.IsWord(r) }))
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func shellQuote(_ *jinja.Call, in any) (any, error) {
	if in == nil {
		return "''", nil
	}
	text := rawText(in)
	if text != "" && strings.TrimLeft(text, alphanumerics+"_@%+=:,./-") == "" {
		return text, nil
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'", nil
}
