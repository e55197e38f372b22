package jinja

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// unused is the slot of a special name, such as loop or caller, that nothing mentions.
const unused = -1

// macroExpr defines a macro, or the body of a call block. Parameter i is in slot i.
type macroExpr struct {
	name     string
	params   []string
	defaults []expr // nil where a parameter has none
	scope    *scope
	body     body

	caller, varargs, kwargs int
}

func (e *macroExpr) eval(f *frame) (any, error) { return &macro{e, f}, nil }

// macro is a macro with the locals around its definition.
type macro struct {
	*macroExpr
	around *frame
}

func (m *macro) TypeName() string { return "Macro" }
func (m *macro) Repr() string     { return "<Macro '" + m.name + "'>" }

func (m *macro) attribute(_ *Session, name string) (any, bool, error) {
	v, ok := map[string]any{
		"name":          m.name,
		"arguments":     value.Tuple(value.ListOf(m.params).Items),
		"caller":        m.caller != unused,
		"catch_varargs": m.varargs != unused,
		"catch_kwargs":  m.kwargs != unused,
	}[name]
	return v, ok, nil
}

func (m *macro) call(s *Session, args arguments) (any, error) {
	weight := m.around.unit.source.weight
	defer s.ascend(weight)
	if err := s.descend(weight); err != nil {
		return nil, err
	}
	f := &frame{Session: s, unit: m.around.unit, parent: m.around, slots: make([]any, m.scope.layout.size)}
	if err := m.bind(f, args); err != nil {
		return nil, blame(err, "macro", m.name)
	}
	return s.collect(func(out *output) error {
		if err := m.fillDefaults(f); err != nil {
			return err
		}
		return m.body.run(f, out)
	})
}

func (m *macro) bind(f *frame, args arguments) error {
	positional := args.positional()
	taken := min(len(positional), len(m.params))
	for i, v := range positional[:taken] {
		f.set(i, v)
	}
	if m.varargs != unused {
		f.set(m.varargs, value.Tuple(slices.Clone(positional[taken:])))
	} else if taken < len(positional) {
		return TypeErrorf("takes at most %d arguments, but got %d", len(m.params), len(positional))
	}
	if m.caller != unused {
		f.set(m.caller, &Undefined{subject: "caller"})
	}
	var others *value.Dict
	if m.kwargs != unused {
		others = value.NewDict(0)
		f.set(m.kwargs, others)
	}
	for i, v := range args.named() {
		switch name, index := args.names[i], slices.Index(m.params, args.names[i]); {
		case index >= taken:
			f.set(index, v)
		case name == "caller" && m.caller != unused:
			f.set(m.caller, v)
		case others != nil:
			others.Set(name, v)
		default:
			return TypeErrorf("has no argument %q, or got it twice", name)
		}
	}
	return nil
}

func (m *macro) fillDefaults(f *frame) error {
	for i, fallback := range m.defaults {
		if f.slots[i] != nil {
			continue
		}
		f.set(i, &Undefined{subject: m.params[i]})
		if fallback != nil {
			v, err := evalResolved(fallback, f)
			if err != nil {
				return err
			}
			f.set(i, v)
		}
	}
	return nil
}
