package jinja

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

type blockStatement struct {
	name     string
	layout   *layout
	body     body
	sees     *scope // the locals around it, if it is scoped
	required bool
}

// definedBlock is one template's version of a block.
type definedBlock struct {
	*blockStatement
	unit *unit
}

func (u *unit) addBlocks() {
	for name, block := range u.source.blocks {
		if u.blocks == nil {
			u.blocks = map[string][]definedBlock{}
		}
		u.blocks[name] = append(u.blocks[name], definedBlock{block, u})
	}
}

func (b *blockStatement) run(f *frame, out *output) error {
	if out.muted {
		return nil
	}
	versions := f.unit.blocks[b.name]
	if versions[0].required {
		return fmt.Errorf("the block %q is required, but no template fills it", b.name)
	}
	locals := f.unit.blockLocals()
	if b.sees != nil {
		locals = f.visible(b.sees)
	}
	return (&blockReference{versions, locals}).run(f.Session, out)
}

// blockLocals returns what a block that is not scoped sees: the top level of the template.
func (u *unit) blockLocals() *value.Dict {
	if u.root == nil {
		return u.inherited
	}
	return u.root.visible(u.source.top)
}

// blockReference is the value of `super` and of `self.name`.
type blockReference struct {
	versions []definedBlock
	locals   *value.Dict
}

func (b *blockReference) TypeName() string { return "BlockReference" }
func (b *blockReference) Repr() string     { return "<BlockReference>" }

func (b *blockReference) attribute(_ *Session, name string) (any, bool, error) {
	return b.super(), name == "super", nil
}

func (b *blockReference) super() any {
	if len(b.versions) == 1 {
		return Undefinedf("the block %q has no parent", b.versions[0].name)
	}
	return &blockReference{b.versions[1:], b.locals}
}

func (b *blockReference) call(s *Session, _ arguments) (any, error) {
	return s.collect(func(out *output) error { return b.run(s, out) })
}

func (b *blockReference) run(s *Session, out *output) error {
	block := b.versions[0]
	defer s.ascend(fileDepth + block.unit.source.weight)
	if err := s.descend(fileDepth + block.unit.source.weight); err != nil {
		return err
	}
	inner := *block.unit
	inner.root, inner.inherited = nil, b.locals.Clone()
	inner.inherited.Set("super", b.super())
	return block.body.run(&frame{Session: s, unit: &inner, slots: make([]any, block.layout.size)}, out)
}

// templateSelf is the value of `self`, whose attributes are the template's blocks.
type templateSelf struct{ unit *unit }

func (t *templateSelf) TypeName() string { return "TemplateReference" }
func (t *templateSelf) Repr() string     { return "<TemplateReference>" }

func (t *templateSelf) attribute(_ *Session, name string) (any, bool, error) {
	versions, ok := t.unit.blocks[name]
	return &blockReference{versions, t.unit.blockLocals()}, ok, nil
}
