package jinja

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// callable is a value that a template can call. It must not keep the arguments' slice.
type callable interface {
	call(s *Session, args arguments) (any, error)
}

// argumentList is the arguments of a call as they are written.
type argumentList struct {
	positional      []expr
	names           []string
	named           []expr
	more, moreNamed expr // after * and **
}

// push evaluates the arguments onto the session's stack. The caller drops them.
func (a *argumentList) push(f *frame) (arguments, error) {
	base := len(f.arguments)
	err := pushAll(f, a.positional)
	if err == nil && a.more != nil {
		err = pushItems(f, a.more)
	}
	if err == nil {
		err = pushAll(f, a.named)
	}
	names := a.names
	if err == nil && a.moreNamed != nil {
		names, err = pushEntries(f, a.moreNamed, slices.Clone(names))
	}
	return arguments{f.arguments[base:], names}, err
}

func pushAll(f *frame, exprs []expr) error {
	for _, e := range exprs {
		v, err := e.eval(f)
		if err != nil {
			return err
		}
		f.arguments = append(f.arguments, v)
	}
	return nil
}

func pushItems(f *frame, e expr) error {
	v, err := evalResolved(e, f)
	if err != nil {
		return err
	}
	items, err := f.CarryItems(v)
	f.arguments = append(f.arguments, items...)
	return err
}

func pushEntries(f *frame, e expr, names []string) ([]string, error) {
	v, err := evalDefined(e, f)
	if err != nil {
		return nil, err
	}
	dict, ok := f.Mapping(v)
	if !ok || !dict.HasOnlyTextKeys() {
		return nil, TypeErrorf("what follows ** must be a dict with text keys")
	}
	for name, element := range dict.All() {
		if element, err = f.Carry(element); err != nil {
			return nil, err
		}
		f.arguments, names = append(f.arguments, element), append(names, name)
	}
	return names, f.Spend(len(names))
}

// pluginExpr applies a filter or a test.
type pluginExpr struct {
	kind     PluginKind
	name     string
	function *Function
	err      error // in place of function, if the name is unknown
	input    expr
	args     argumentList
}

func (e *pluginExpr) eval(f *frame) (any, error) {
	if e.err != nil {
		return nil, e.err
	}
	in, err := e.input.eval(f)
	if err != nil {
		return nil, err
	}
	if e.kind == FilterPlugin {
		in = unblank(in)
	}
	defer f.dropArguments(len(f.arguments))
	args, err := e.args.push(f)
	if err != nil {
		return nil, err
	}
	result, err := f.invoke(e.function, in, args)
	return result, blamePlugin(err, e.kind, e.name, e.function)
}

type callExpr struct {
	callee expr
	args   argumentList
}

func (e *callExpr) eval(f *frame) (any, error) {
	callee, err := evalResolved(e.callee, f)
	if err != nil {
		return nil, err
	}
	defer f.dropArguments(len(f.arguments))
	args, err := e.args.push(f)
	if err != nil {
		return nil, err
	}
	return f.call(callee, args)
}

func (s *Session) call(callee any, args arguments) (any, error) {
	switch callee := callee.(type) {
	case *Undefined:
		return callee, nil
	case callable:
		return callee.call(s, args)
	}
	return nil, TypeErrorf("cannot call %s", value.TypeName(callee))
}

// builtin is a global function.
type builtin struct {
	name string
	*Function
}

func (b *builtin) TypeName() string { return "function" }
func (b *builtin) Repr() string     { return "<function " + b.name + ">" }

func (b *builtin) call(s *Session, args arguments) (any, error) {
	result, err := s.invoke(b.Function, nil, args)
	return result, blame(err, "function", b.name)
}
