package jinja

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// expr is a compiled expression. Its value is never deferred, though its elements may be.
type expr interface {
	// eval may give an Unsealed, so it is for a value that is only stored or passed on.
	eval(f *frame) (any, error)
}

// evalResolved gives the text in place of an Unsealed.
func evalResolved(e expr, f *frame) (any, error) { return f.asText(e.eval(f)) }

// evalDefined evaluates an expression whose value is about to be looked at.
func evalDefined(e expr, f *frame) (any, error) {
	v, err := evalResolved(e, f)
	if err != nil {
		return nil, err
	}
	return v, defined(v)
}

func evalTruth(e expr, f *frame) (bool, error) {
	v, err := evalResolved(e, f)
	if err != nil {
		return false, err
	}
	return Truth(v)
}

type constant struct{ value any }

func (e *constant) eval(*frame) (any, error) { return e.value, nil }

// embeddedTemplate is a string in a condition that holds Jinja, which Ansible still renders.
type embeddedTemplate struct{ source string }

func (e *embeddedTemplate) eval(f *frame) (any, error) {
	return f.renderLiteral(e.source)
}

type nameExpr struct {
	name  string
	scope *scope
	slots []slot
}

func (e *nameExpr) eval(f *frame) (any, error) {
	if v, ok := f.local(e.slots); ok {
		return v, nil
	}
	if v, ok := f.unit.inherited.Get(e.name); ok {
		return v, nil
	}
	if !f.unit.isolated {
		if v, ok, err := f.unit.variable(e.name); ok {
			return v, err
		}
	}
	if v, ok := f.engine.globals[e.name]; ok {
		return v, nil
	}
	if e.name == "self" {
		return &templateSelf{f.unit}, nil
	}
	return &Undefined{subject: e.name}, nil
}

func (r *rendering) variable(name string) (any, bool, error) {
	if !r.program.mutates {
		return r.vars.carry(name)
	}
	if v, ok := r.copies[name]; ok {
		return v, true, nil
	}
	v, ok, err := r.vars.carry(name)
	if holdsValues(v) {
		if r.copies == nil {
			r.copies = map[string]any{}
		}
		r.copies[name] = v
	}
	return v, ok, err
}

type attrExpr struct {
	owner expr
	name  string
	text  string
}

func (e *attrExpr) eval(f *frame) (any, error) {
	owner, err := evalResolved(e.owner, f)
	if err != nil {
		return nil, err
	}
	v, ok, err := f.attr(owner, e.name)
	if !ok {
		return &Undefined{subject: e.text, owner: value.TypeName(owner), key: e.name}, err
	}
	return v, err
}

type itemExpr struct {
	owner, key expr
	text       string
}

func (e *itemExpr) eval(f *frame) (any, error) {
	owner, err := evalResolved(e.owner, f)
	if err != nil {
		return nil, err
	}
	key, err := evalResolved(e.key, f)
	if err != nil {
		return nil, err
	}
	v, ok, err := f.item(owner, key)
	if ok {
		return v, err
	}
	missing := missingItem(owner, key)
	missing.subject = e.text
	return missing, err
}

type sliceExpr struct {
	owner  expr
	bounds [3]expr // nil where left out
}

func (e *sliceExpr) eval(f *frame) (any, error) {
	owner, err := evalResolved(e.owner, f)
	if err != nil || defined(owner) != nil {
		return owner, err
	}
	var bounds [3]any
	for i, bound := range e.bounds {
		if bound == nil {
			continue
		}
		if bounds[i], err = evalResolved(bound, f); err != nil {
			return nil, err
		}
	}
	return f.slice(owner, bounds[0], bounds[1], bounds[2])
}

type listExpr []expr

func (e listExpr) eval(f *frame) (any, error) {
	items, err := evalAll(e, f)
	return value.NewList(items...), err
}

type tupleExpr []expr

func (e tupleExpr) eval(f *frame) (any, error) {
	items, err := evalAll(e, f)
	return value.Tuple(items), err
}

func evalAll(exprs []expr, f *frame) ([]any, error) {
	items, err := each.Try(exprs, func(e expr) (any, error) { return e.eval(f) })
	return items, cmp.Or(err, f.Spend(len(items)))
}

type dictExpr [][2]expr

func (e dictExpr) eval(f *frame) (any, error) {
	dict := value.NewDict(len(e))
	for _, pair := range e {
		key, err := evalResolved(pair[0], f)
		if err != nil {
			return nil, err
		}
		if key, err = f.dictKey(key); err != nil {
			return nil, err
		}
		v, err := pair[1].eval(f)
		if err != nil {
			return nil, err
		}
		dict.Store(key, v)
	}
	return dict, f.Spend(2 * len(e))
}
