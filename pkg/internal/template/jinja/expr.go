package jinja

import (
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// expr is a compiled expression. Its value is never deferred or Unsealed, though its elements may be.
type expr interface {
	eval(f *frame) (any, error)
}

// evalDefined evaluates an expression whose value is about to be looked at.
func evalDefined(e expr, f *frame) (any, error) {
	v, err := e.eval(f)
	if err != nil {
		return nil, err
	}
	return v, defined(v)
}

func evalTruth(e expr, f *frame) (bool, error) {
	v, err := e.eval(f)
	if err != nil {
		return false, err
	}
	return Truth(v)
}

type constant struct{ value any }

func (e *constant) eval(*frame) (any, error) { return e.value, nil }

// embeddedTemplate is a string in a condition that holds Jinja, which Ansible still renders.
type embeddedTemplate struct{ source string }

func (e *embeddedTemplate) eval(f *frame) (any, error) { return f.asText(e.carry(f)) }

func (e *embeddedTemplate) carry(f *frame) (any, error) {
	return f.renderLiteral(e.source)
}

type nameExpr struct {
	name  string
	scope *scope
	slots []slot
}

func (e *nameExpr) eval(f *frame) (any, error) { return f.asText(e.carry(f)) }

func (e *nameExpr) carry(f *frame) (any, error) {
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

func (e *attrExpr) eval(f *frame) (any, error) { return f.asText(e.carry(f)) }

func (e *attrExpr) carry(f *frame) (any, error) {
	owner, err := e.owner.eval(f)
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

func (e *itemExpr) eval(f *frame) (any, error) { return f.asText(e.carry(f)) }

func (e *itemExpr) carry(f *frame) (any, error) {
	owner, err := e.owner.eval(f)
	if err != nil {
		return nil, err
	}
	key, err := e.key.eval(f)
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
	owner, err := e.owner.eval(f)
	if err != nil || defined(owner) != nil {
		return owner, err
	}
	var bounds [3]any
	for i, bound := range e.bounds {
		if bound == nil {
			continue
		}
		if bounds[i], err = bound.eval(f); err != nil {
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

func evalAll(exprs []expr, f *frame) (items []any, err error) {
	items = make([]any, len(exprs))
	for i, e := range exprs {
		if items[i], err = carry(e, f); err != nil {
			return nil, err
		}
	}
	return items, f.Spend(len(items))
}

type dictExpr [][2]expr

func (e dictExpr) eval(f *frame) (any, error) {
	dict := value.NewDict(len(e))
	for _, pair := range e {
		key, err := pair[0].eval(f)
		if err != nil {
			return nil, err
		}
		if key, err = f.dictKey(key); err != nil {
			return nil, err
		}
		v, err := carry(pair[1], f)
		if err != nil {
			return nil, err
		}
		dict.Store(key, v)
	}
	return dict, f.Spend(2 * len(e))
}

type conditional struct {
	condition, then, otherwise expr
}

func (e *conditional) eval(f *frame) (any, error) { return f.asText(e.carry(f)) }

func (e *conditional) carry(f *frame) (any, error) {
	switch holds, err := evalTruth(e.condition, f); {
	case err != nil:
		return nil, err
	case holds:
		return carry(e.then, f)
	case e.otherwise != nil:
		return carry(e.otherwise, f)
	}
	return blank{}, nil
}

// blank is the value of a false inline if that has no else. It is empty text to everything but
// the test `defined`.
type blank struct{}

func (blank) TypeName() string { return "Undefined" }
func (blank) Repr() string     { return "Undefined" }
func (blank) String() string   { return "" }

func unblank(v any) any {
	if _, ok := v.(blank); ok {
		return ""
	}
	return v
}

type logical struct {
	left, right expr
	settledBy   bool // true for `or`, false for `and`
}

func (e *logical) eval(f *frame) (any, error) { return f.asText(e.carry(f)) }

func (e *logical) carry(f *frame) (any, error) {
	left, err := carry(e.left, f)
	if err != nil {
		return nil, err
	}
	if truth, err := Truth(left); err != nil || truth == e.settledBy {
		return left, err
	}
	return carry(e.right, f)
}

type negation struct{ operand expr }

func (e *negation) eval(f *frame) (any, error) {
	truth, err := evalTruth(e.operand, f)
	return !truth, err
}

type sign struct {
	minus   bool
	operand expr
}

func (e *sign) eval(f *frame) (any, error) {
	v, err := evalDefined(e.operand, f)
	if err != nil {
		return nil, err
	}
	if v, err = negate(v); err != nil || e.minus {
		return v, err
	}
	return negate(v)
}

type arithmetic struct {
	op          string
	left, right expr
}

func (e *arithmetic) eval(f *frame) (any, error) {
	left, err := e.left.eval(f)
	if err != nil {
		return nil, err
	}
	right, err := e.right.eval(f)
	if err != nil {
		return nil, err
	}
	return f.Operate(e.op, left, right)
}

// concatenation is a ~ b ~ c.
type concatenation []expr

func (e concatenation) eval(f *frame) (any, error) {
	out := f.newOutput()
	err := e.write(f, &out)
	return out.finishText(), err
}

func (e concatenation) write(f *frame, out *output) error {
	for _, part := range e {
		v, err := part.eval(f)
		if err != nil {
			return err
		}
		text, err := f.Str(v)
		if err != nil {
			return err
		}
		if err := out.writeText(text); err != nil {
			return err
		}
	}
	return nil
}

// comparison is a chain such as a < b <= c.
type comparison struct {
	first expr
	links []comparisonLink
}

type comparisonLink struct {
	op      string
	operand expr
}

func (e *comparison) eval(f *frame) (any, error) {
	left, err := e.first.eval(f)
	if err != nil {
		return nil, err
	}
	for _, link := range e.links {
		right, err := link.operand.eval(f)
		if err != nil {
			return nil, err
		}
		if holds, err := f.holds(link.op, left, right); !holds || err != nil {
			return false, err
		}
		left = right
	}
	return true, nil
}

func (s *Session) holds(op string, left, right any) (bool, error) {
	switch op {
	case "==", "!=":
		equal, err := s.Equal(left, right)
		return equal == (op == "=="), err
	case "in", "not in":
		found, err := s.Contains(right, left)
		return found == (op == "in"), err
	}
	order, err := s.order(left, right)
	return order == -1 && op[0] == '<' || order == 1 && op[0] == '>' || order == 0 && len(op) == 2, err
}
