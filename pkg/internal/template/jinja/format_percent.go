package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Percent is Python's format % args, for plain arguments.
func Percent(format string, args any) (string, error) {
	p := percent{cursor: cursor{format}, args: value.Tuple{args}}
	if tuple, ok := args.(value.Tuple); ok {
		p.args = tuple
	}
	if dict, ok := args.(*value.Dict); ok {
		p.named = func(name string) (any, bool, error) {
			v, ok := dict.Get(name)
			return v, ok, nil
		}
	}
	_, p.mayIgnoreArgs = args.(*value.List)
	return p.expand()
}

// percent is Percent for any arguments. Of a mapping it renders only the keys that are named.
func (s *Session) percent(format string, args any) (text string, err error) {
	if IsMapping(args) && strings.Contains(format, "%(") {
		p := percent{cursor: cursor{format}, named: func(name string) (any, bool, error) {
			v, ok, err := s.namedItem(args, name)
			if err == nil {
				v, err = s.force(v, forStr)
			}
			return v, ok, err
		}}
		return p.expand()
	}
	if args, err = s.force(args, forStr); err != nil {
		return "", err
	}
	return Percent(format, args)
}

func (p *percent) expand() (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(p.rest, "%")
		out.WriteString(before)
		if !found {
			break
		}
		p.rest = after
		field, err := p.field()
		if err := cmp.Or(err, CheckText(out.Len()+len(field))); err != nil {
			return "", err
		}
		out.WriteString(field)
	}
	if len(p.args) > 0 && p.named == nil && !p.mayIgnoreArgs {
		return "", TypeErrorf("the format has fewer fields than arguments")
	}
	return out.String(), nil
}

type percent struct {
	cursor
	args          value.Tuple // those not used yet
	named         func(name string) (any, bool, error)
	mayIgnoreArgs bool
}

func (p *percent) nextArgument() (any, error) {
	if len(p.args) == 0 {
		return nil, TypeErrorf("the format has more fields than arguments")
	}
	next := p.args[0]
	p.args = p.args[1:]
	return next, nil
}

// field formats what follows a percent sign.
func (p *percent) field() (string, error) {
	if p.take("%") != 0 {
		return "%", nil
	}
	if p.take("(") != 0 {
		if err := p.selectNamed(); err != nil {
			return "", err
		}
	}
	s, err := p.spec()
	if err != nil {
		return "", err
	}
	v, err := p.nextArgument()
	if err != nil {
		return "", err
	}
	if s.verb == 0 {
		return "", errors.New("the format has a % that no known letter follows")
	}
	return s.percentField(v)
}

func (p *percent) selectNamed() error {
	if p.named == nil {
		return TypeErrorf("a format with %%(name) needs a dict")
	}
	name, rest, _ := strings.Cut(p.rest, ")")
	v, ok, err := p.named(name)
	if err != nil {
		return err
	}
	if !ok {
		return fmt.Errorf("the format needs the key %q", name)
	}
	p.rest, p.args = rest, value.Tuple{v}
	return nil
}

func (p *percent) spec() (s spec, err error) {
	rest := strings.TrimLeft(p.rest, "-+ #0")
	flags := p.rest[:len(p.rest)-len(rest)]
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	p.rest = rest
	s = spec{align: '>', alternate: has("#"), precision: -1}
	if has("+") {
		s.sign = '+'
	} else if has(" ") {
		s.sign = ' '
	}
	if s.width, err = p.size(); err == nil && p.take(".") != 0 {
		s.precision, err = p.size()
		s.precision = max(s.precision, 0)
	}
	p.take("hlL")
	s.verb = p.take("diuoxXeEfFgGcsra")
	if has("-") || s.width < 0 {
		s.align, s.width = '<', max(s.width, -s.width)
	} else if has("0") && strings.IndexByte("csra", s.verb) < 0 {
		s.align, s.fill = '=', "0"
	}
	return s, cmp.Or(err, CheckText(max(s.width, s.precision)))
}

// size reads a width or a precision, which * takes from the arguments.
func (p *percent) size() (int, error) {
	if p.take("*") == 0 {
		n, _ := p.number()
		return n, nil
	}
	v, err := p.nextArgument()
	n, ok := AsInt(v)
	if err == nil && !ok {
		err = TypeErrorf("* in a format needs an integer")
	}
	return n, err
}

func (s spec) percentField(v any) (string, error) {
	n, whole := AsBig(v)
	f, number := AsFloat(v)
	switch s.verb {
	case 's', 'r', 'a':
		return s.text(convert(v, s.verb))
	case 'c':
		if text, ok := v.(string); ok && utf8.RuneCountInString(text) == 1 {
			return s.text(text)
		}
	case 'd', 'i', 'u':
		if math.IsNaN(f) || math.IsInf(f, 0) && !whole {
			return "", errNotFinite
		}
		if number && !whole {
			n, _ = big.NewFloat(f).Int(nil)
			whole = true
		}
	case 'e', 'E', 'f', 'F', 'g', 'G':
		if number {
			return s.float(f)
		}
	}
	if !whole {
		return "", TypeErrorf("%%%c in a format does not suit %s", s.verb, value.TypeName(v))
	}
	return s.integer(n)
}
