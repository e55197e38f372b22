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

type printStatement struct{ value expr }

func (p *printStatement) run(f *frame, out *output) error {
	if out.muted {
		return nil
	}
	v, err := p.value.eval(f)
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
	v, err := s.value.eval(f)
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
