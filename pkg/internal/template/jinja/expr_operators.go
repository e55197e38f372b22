package jinja

type conditional struct {
	condition, then, otherwise expr
}

func (e *conditional) eval(f *frame) (any, error) {
	switch holds, err := evalTruth(e.condition, f); {
	case err != nil:
		return nil, err
	case holds:
		return e.then.eval(f)
	case e.otherwise != nil:
		return e.otherwise.eval(f)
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

func (e *logical) eval(f *frame) (any, error) {
	left, err := e.left.eval(f)
	if err != nil {
		return nil, err
	}
	if truth, err := Truth(left); err != nil || truth == e.settledBy {
		return left, err
	}
	return e.right.eval(f)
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
	left, err := evalResolved(e.left, f)
	if err != nil {
		return nil, err
	}
	right, err := evalResolved(e.right, f)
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
		v, err := evalResolved(part, f)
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
	left, err := evalResolved(e.first, f)
	if err != nil {
		return nil, err
	}
	for _, link := range e.links {
		right, err := evalResolved(link.operand, f)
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
