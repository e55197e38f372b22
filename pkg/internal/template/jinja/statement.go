package jinja

// statement is a compiled tag or stretch of text.
type statement interface {
	run(f *frame, out *output) error
}

type step struct {
	line int
	statement
}

type body []step

func (b body) run(f *frame, out *output) error {
	for i := range b {
		err := f.Spend(1)
		if err == nil {
			err = b[i].run(f, out)
		}
		if err != nil {
			return f.locate(err, f.unit.placeOf(b[i].line))
		}
	}
	return nil
}

type scopedBody struct {
	scope *scope
	body  body
}

func (b *scopedBody) run(f *frame, out *output) error {
	f.enter(b.scope)
	return b.body.run(f, out)
}

// textStatement holds its string as a value, so that printing it allocates nothing.
type textStatement struct{ text any }

func (t *textStatement) run(_ *frame, out *output) error { return out.print(t.text) }

type printStatement struct{ value expr }

func (p *printStatement) run(f *frame, out *output) error {
	if out.muted {
		return nil
	}
	v, err := carry(p.value, f)
	if err != nil {
		return err
	}
	return out.print(v)
}

type ifStatement struct {
	branches  []branch
	otherwise body
}

type branch struct {
	line      int
	condition expr
	body      body
}

func (s *ifStatement) run(f *frame, out *output) error {
	for i := range s.branches {
		branch := &s.branches[i]
		holds, err := evalTruth(branch.condition, f)
		if err != nil {
			return f.locate(err, f.unit.placeOf(branch.line))
		}
		if holds {
			return branch.body.run(f, out)
		}
	}
	return s.otherwise.run(f, out)
}

type setStatement struct {
	target target
	value  expr
}

func (s *setStatement) run(f *frame, _ *output) error {
	v, err := carry(s.value, f)
	if err != nil {
		return err
	}
	return s.target.assign(f, v)
}

// capture is the value of the body of a set or filter block.
type capture struct{ scopedBody }

func (c *capture) eval(f *frame) (any, error) {
	return f.asText(f.collect(func(out *output) error { return c.run(f, out) }))
}

type withStatement struct {
	scopedBody
	assignments []setStatement
}

func (w *withStatement) run(f *frame, out *output) error {
	f.enter(w.scope)
	for i := range w.assignments {
		if err := w.assignments[i].run(f, out); err != nil {
			return err
		}
	}
	return w.body.run(f, out)
}
