package jinja

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// layout describes the frame of a template, a macro or a block.
type layout struct {
	size int
}

// scope is a stretch of a template with local names of its own, such as the body of a loop.
type scope struct {
	parent *scope
	layout *layout
	names  []string
	slots  []int
	isLoop bool
}

// slot is where a local lives: so many frames up, at an index.
type slot struct {
	up, index int
}

func (s *scope) declare(name string) int {
	if i := slices.Index(s.names, name); i >= 0 {
		return s.slots[i]
	}
	s.names, s.slots = append(s.names, name), append(s.slots, s.layout.size)
	s.layout.size++
	return s.layout.size - 1
}

// resolve returns the slots that a name may be in, innermost first. Which of them has been set is
// known only when the template runs.
func (s *scope) resolve(name string) []slot {
	var slots []slot
	for up := 0; s != nil; s = s.parent {
		if i := slices.Index(s.names, name); i >= 0 {
			slots = append(slots, slot{up, s.slots[i]})
		}
		if s.parent != nil && s.parent.layout != s.layout {
			up++
		}
	}
	return slots
}

// frame holds the locals of one run of a template, a macro or a block.
type frame struct {
	*Session
	unit   *unit
	parent *frame
	slots  []any // nil while unset, so None is held as noneLocal
}

type noneLocal struct{}

func (f *frame) set(index int, v any) {
	if v == nil {
		v = noneLocal{}
	}
	f.slots[index] = v
}

func (f *frame) local(slots []slot) (any, bool) {
	for _, slot := range slots {
		holder := f
		for range slot.up {
			holder = holder.parent
		}
		switch v := holder.slots[slot.index]; v.(type) {
		case nil:
		case noneLocal:
			return nil, true
		default:
			return v, true
		}
	}
	return nil, false
}

// enter unsets the locals of a scope.
func (f *frame) enter(s *scope) {
	for _, index := range s.slots {
		f.slots[index] = nil
	}
}

// visible returns the locals that a scope sees, to hand on to another template.
func (f *frame) visible(from *scope) *value.Dict {
	locals := f.unit.inherited.Clone()
	for s := from; s != nil; s = s.parent {
		for _, name := range s.names {
			if v, ok := f.local(from.resolve(name)); ok {
				locals.Set(name, v)
			}
		}
	}
	return locals
}

// target is what an assignment stores into: a local, an attribute of a namespace, or several.
type target struct {
	name      string
	index     int
	namespace expr
	parts     []target // not nil if the value is unpacked
}

// declared returns t with its names made locals of a scope.
func (t target) declared(s *scope) target {
	switch {
	case t.parts != nil:
		t.parts = each.Map(t.parts, func(part target) target { return part.declared(s) })
	case t.namespace == nil:
		t.index = s.declare(t.name)
	}
	return t
}

func (t *target) assign(f *frame, v any) error {
	switch {
	case t.parts != nil:
		return t.unpack(f, v)
	case t.namespace == nil:
		f.set(t.index, v)
		return nil
	}
	holder, err := evalResolved(t.namespace, f)
	if err != nil {
		return err
	}
	ns, ok := holder.(*namespace)
	if !ok {
		return errorf(KindOther, "set can change the attributes of a namespace only, not of %s", value.TypeName(holder))
	}
	ns.attributes.Set(t.name, v)
	return nil
}

func (t *target) unpack(f *frame, v any) error {
	v, _ = textOf(v)
	items, err := f.CarryItems(v)
	if err != nil {
		return err
	}
	if len(items) != len(t.parts) {
		return errorf(KindOther, "cannot unpack %d values into %d names", len(items), len(t.parts))
	}
	for i := range t.parts {
		if err := t.parts[i].assign(f, items[i]); err != nil {
			return err
		}
	}
	return nil
}
