package jmespath

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// The kinds of token that are not operators, which stand for themselves.
const (
	endToken     = "the end"
	nameToken    = "a name"
	quotedToken  = "a quoted name"
	numberToken  = "a number"
	literalToken = "a literal"
)

type token struct {
	kind  string
	value any
	at    int
}

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
)

func lex(source string) (tokens []token, err error) {
	for rest := source; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		at := len(source) - len(rest)
		if rest == "" {
			return append(tokens, token{kind: endToken, at: at}), nil
		}
		next, size := nextToken(rest)
		if size == 0 {
			return nil, fmt.Errorf("invalid query at character %d", at+1)
		}
		next.at = at
		tokens, rest = append(tokens, next), rest[size:]
	}
}

// nextToken returns a size of 0 for what is no token.
func nextToken(text string) (token, int) {
	switch first := rune(text[0]); {
	case strings.ContainsRune(letters, first):
		size := len(text) - len(strings.TrimLeft(text, letters+digits))
		return token{kind: nameToken, value: text[:size]}, size
	case strings.ContainsRune(digits+"-", first):
		size := len(text) - len(strings.TrimLeft(text[1:], digits))
		if n, err := strconv.Atoi(text[:size]); err == nil {
			return token{kind: numberToken, value: n}, size
		}
	case strings.ContainsRune("\"'`", first):
		return quoted(text)
	}
	for operator := range strings.FieldsSeq("[] [? || && <= >= == != . * [ ] { } ( ) , : @ & | ! < >") {
		if strings.HasPrefix(text, operator) {
			return token{kind: operator}, len(operator)
		}
	}
	return token{}, 0
}

func quoted(text string) (token, int) {
	mark, end := text[:1], 1
	for ; end < len(text) && text[end] != mark[0]; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	if end >= len(text) {
		return token{}, 0
	}
	kind, inside := literalToken, strings.ReplaceAll(text[1:end], `\`+mark, mark)
	var v any = inside
	var err error
	switch mark {
	case `"`:
		kind = quotedToken
		v, err = value.ParseJSON(text[:end+1])
	case "`":
		if v, err = value.ParseJSON(inside); err != nil { // the old way to write text
			v, err = value.ParseJSON(`"` + strings.TrimLeft(inside, " \t\r\n") + `"`)
		}
	}
	if err != nil {
		return token{}, 0
	}
	return token{kind: kind, value: v}, end + 1
}
