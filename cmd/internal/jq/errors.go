package jq

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// failure words the error that ended a run. A plain halt is none.
//
// An expression can cut, join or encode a secret, so searching a message for one would not do.
// All that may have come from the input is left out instead.
func (q *Query) failure(err error, public bool) error {
	if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
		return nil
	}
	if public {
		return fmt.Errorf("%s: %w", q.flag, err)
	}
	if raised, ok := errors.AsType[gojq.ValueError](err); ok {
		return errors.New(q.flag + ": error: " + q.typedWords(raised.Value()))
	}
	return errors.New(q.flag + ": " + withoutValues(err.Error()))
}

// typedWords returns the argument of error(), with a mask for the words that the expression does not spell out.
func (q *Query) typedWords(v any) string {
	const mask = "********"
	text, ok := v.(string)
	if !ok {
		text = string(q.objects.appendJSON(nil, v))
	}
	words := strings.Fields(text)
	for i, word := range words {
		if !strings.Contains(q.expression, word) {
			words[i] = mask
		}
	}
	return strings.Join(slices.CompactFunc(words, func(a, b string) bool { return a == mask && b == mask }), " ")
}

// withoutValues keeps the opening words of one of gojq's messages, and the types that it names.
func withoutValues(message string) string {
	opening := regexp.MustCompile(`^[\w@/]*( [A-Za-z]+\b)*`).FindString(message)
	opening = strings.TrimSuffix(strings.TrimSuffix(opening, " true"), " false")
	if strings.HasPrefix(message[len(opening):], "(") { // a function's arguments
		opening += "(...) cannot be applied to"
	}
	var types []string
	typed := regexp.MustCompile(`(?::| and) (?:(boolean|number|string|array|object) \(|(null)(?:$| and))`)
	for _, match := range typed.FindAllStringSubmatch(message, 2) {
		types = append(types, match[1]+match[2])
	}
	if len(types) == 0 {
		return opening + " (values are left out, since they may be secret)"
	}
	return opening + ": " + strings.Join(types, " and ")
}
