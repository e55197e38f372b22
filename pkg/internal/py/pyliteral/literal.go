// Package pyliteral reads Python literals, which is how an INI inventory gives its values types.
//
// As in Ansible, tuples and sets become lists, and bytes, complex numbers and ... become text.
package pyliteral

import (
	"errors"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxDepth is Python's own bound on nested brackets.
const maxDepth = 200

// ErrNotLiteral says that text is just text.
var ErrNotLiteral = errors.New("not a Python literal")

var errUnhashable = errors.New("a list, set or dict can't be a dict's key or a set's member")

// Parse returns the value of a one-line literal, and the # comment that follows it, if any.
// Any error but ErrNotLiteral is about a literal that can't be used.
func Parse(text string) (v any, comment string, err error) {
	if isBareWord(text) {
		return nil, "", ErrNotLiteral
	}
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text { // the next commonest
		return n, "", nil
	}
	p := parser{rest: text}
	items, sawComma, err := p.items("")
	switch {
	case err != nil:
		return nil, "", err
	case len(items) == 0:
		return nil, "", ErrNotLiteral
	case p.unusable != nil:
		return nil, "", p.unusable
	case sawComma:
		return plain(value.Tuple(items)), p.rest, nil
	}
	return plain(items[0]), p.rest, nil
}

// isBareWord is a quick test for the commonest values: names, paths and addresses.
func isBareWord(text string) bool {
	dots := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '.':
			dots++
		case c < '0' || c > '9':
			return i == 0 && (c == '/' || 'a' <= c && c <= 'z') && !strings.ContainsAny(text, `'"(`)
		}
	}
	return dots > 1 && text != "..."
}

type parser struct {
	rest     string
	depth    int
	unusable error // counts only if the whole text is a literal
}

func (p *parser) skipSpace() {
	p.rest = strings.TrimLeft(p.rest, " \t\f")
}

func (p *parser) accept(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

// closes takes a closing bracket. The closer "" is the end of the text, or a comment.
func (p *parser) closes(closer string) bool {
	p.skipSpace()
	if closer == "" {
		return p.rest == "" || p.rest[0] == '#'
	}
	return p.accept(closer)
}

// separated calls element for each part of a list that may end in a comma.
func (p *parser) separated(closer string, element func() error) (sawComma bool, err error) {
	p.depth++
	if p.depth > maxDepth {
		return false, ErrNotLiteral
	}
	for !p.closes(closer) {
		if err := element(); err != nil {
			return false, err
		}
		if p.closes(closer) {
			break
		}
		if sawComma = p.accept(","); !sawComma {
			return false, ErrNotLiteral
		}
	}
	p.depth--
	return sawComma, nil
}

func (p *parser) items(closer string) (items []any, sawComma bool, err error) {
	sawComma, err = p.separated(closer, func() error {
		item, err := p.expression()
		items = append(items, item)
		return err
	})
	return items, sawComma, err
}

// expression reads an atom, or the only arithmetic there is: a sign, and REAL + IMAGINARY.
func (p *parser) expression() (any, error) {
	negative := p.accept("-")
	signed := negative || p.accept("+")
	p.skipSpace()
	if signed && strings.IndexAny(strings.TrimLeft(p.rest, "( "), "+-") == 0 {
		return nil, ErrNotLiteral
	}
	v, err := p.atom()
	if err == nil && signed {
		v, err = withSign(v, negative)
	}
	if err != nil {
		return nil, err
	}
	if negative = p.accept("-"); !negative && !p.accept("+") {
		return v, nil
	}
	imaginary, err := p.atom()
	if err != nil {
		return nil, err
	}
	return sum(v, imaginary, negative)
}

func (p *parser) atom() (any, error) {
	switch {
	case p.accept("("):
		items, sawComma, err := p.items(")")
		if len(items) == 1 && !sawComma {
			return items[0], err
		}
		return value.Tuple(items), err
	case p.accept("["):
		items, _, err := p.items("]")
		return value.NewList(items...), err
	case p.accept("{"):
		return p.braces()
	case p.accept("True"):
		return true, nil
	case p.accept("False"):
		return false, nil
	case p.accept("None"):
		return nil, nil
	case p.accept("..."):
		return "...", nil
	case p.accept("set()"):
		return value.NewList(), nil
	}
	if _, isText := textPrefix(p.rest); isText {
		return p.texts()
	}
	return p.number()
}

// braces reads the rest of a dict or a set.
func (p *parser) braces() (any, error) {
	dict := &value.Dict{}
	pairs, members := 0, 0
	_, err := p.separated("}", func() error {
		key, err := p.expression()
		var v any
		if err == nil && p.accept(":") {
			pairs++
			v, err = p.expression()
		} else {
			members++
		}
		if !value.Hashable(key) {
			p.unusable = errUnhashable
		} else if _, isTuple := key.(value.Tuple); isTuple {
			dict.Store(key, v)
		} else {
			dict.Store(plain(key), v)
		}
		return err
	})
	if err != nil || pairs > 0 && members > 0 {
		return nil, ErrNotLiteral
	}
	if members == 0 {
		return dict, nil
	}
	return value.NewList(pyvalue.Keys(dict)...), nil
}

// plain replaces the types that an Ansible variable can't have.
func plain(v any) any {
	switch v := v.(type) {
	case value.Tuple:
		return plain(value.NewList(v...))
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = plain(item)
		}
	case *value.Dict:
		for key, item := range v.Pairs() {
			v.Store(key, plain(item))
		}
	case complex128:
		return complexText(v)
	}
	return v
}
