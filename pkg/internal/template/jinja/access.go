package jinja

import (
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// attributed is an object that has attributes of its own.
type attributed interface {
	attribute(s *Session, name string) (v any, ok bool, err error)
}

// Item is v[key]: an item, or else a Python attribute. What is missing is an *Undefined value.
func (s *Session) Item(v, key any) (any, error) { return s.asText(s.CarryItem(v, key)) }

// CarryItem is Item, but may give an Unsealed.
func (s *Session) CarryItem(v, key any) (any, error) {
	found, ok, err := s.item(v, key)
	return orUndefined(v, key, found, ok), err
}

// PyAttr is a Python attribute of v, and never an item.
func (s *Session) PyAttr(v any, name string) (any, error) {
	found, ok, err := s.pythonAttr(v, name)
	return s.asText(orUndefined(v, name, found, ok), err)
}

func orUndefined(owner, key, found any, ok bool) any {
	if ok {
		return found
	}
	return missingItem(owner, key)
}

func missingItem(owner, key any) *Undefined {
	if pyvalue.IsContainer(key) {
		key = value.TypeName(key)
	}
	_, isName := key.(string)
	return &Undefined{owner: value.TypeName(owner), key: key, inEmpty: !isName && !value.Truthy(owner)}
}

// attr is v.name: a Python attribute, or else an item.
func (s *Session) attr(v any, name string) (found any, ok bool, err error) {
	if v, err = s.Resolve(v); err != nil {
		return nil, true, err
	}
	if found, ok, err = s.pythonAttr(v, name); ok || err != nil {
		return found, true, err
	}
	return s.namedItem(v, name)
}

func (s *Session) namedItem(v any, name string) (found any, ok bool, err error) {
	switch v := v.(type) {
	case *value.Dict:
		if found, ok = v.Get(name); ok {
			found, err = s.Carry(found)
		}
	case *Vars:
		return v.carry(name)
	}
	return found, ok, err
}

func (s *Session) pythonAttr(v any, name string) (any, bool, error) {
	if undefined, ok := v.(*Undefined); ok {
		return undefined, true, nil
	}
	if method := s.engine.methods.find(v, name); method != nil {
		return &boundMethod{v, name, method}, true, nil
	}
	if object, ok := v.(attributed); ok {
		return object.attribute(s, name)
	}
	found, ok := dataAttribute(v, name)
	found, err := s.Carry(found)
	return found, ok, err
}

func (s *Session) item(v, key any) (found any, ok bool, err error) {
	if v, err = s.Resolve(v); err != nil {
		return nil, true, err
	}
	if undefined, ok := v.(*Undefined); ok {
		return undefined, true, nil
	}
	if object, ok := v.(*Foreign); ok && object.Tuple == nil {
		found, err = object.Use(s, "getitem", []any{key}, nil)
		return found, true, err
	}
	switch key := key.(type) {
	case *Undefined:
		return nil, true, key
	case string:
		if found, ok, err = s.namedItem(v, key); ok || err != nil {
			return found, true, err
		}
		return s.pythonAttr(v, key)
	}
	if dict, isDict := v.(*value.Dict); isDict {
		if key, err = s.dictKey(key); err != nil {
			return nil, false, defined(err)
		}
		found, ok = dict.Lookup(key)
	} else if i, isInt := AsInt(key); isInt {
		found, ok = s.index(v, i)
	}
	found, err = s.Carry(found)
	return found, ok, err
}

func (s *Session) index(sequence any, i int) (any, bool) {
	size, err := Len(sequence)
	if i < 0 {
		i += size
	}
	if err != nil || i < 0 || i >= size {
		return nil, false
	}
	switch sequence := sequence.(type) {
	case *value.List:
		return sequence.Items[i], true
	case value.Tuple:
		return sequence[i], true
	case *Foreign:
		return sequence.Tuple[i], true
	case string:
		s.steps += len(sequence) / bytesPerStep
		return substring(sequence, i, i+1), true
	case value.Bytes:
		return int(sequence[i]), true
	case Range:
		return sequence.at(i), true
	}
	return nil, false
}

// dictKey makes a value fit to be a dict's key.
func (s *Session) dictKey(key any) (any, error) {
	if _, ok := key.(string); ok {
		return key, nil
	}
	key, err := s.force(key, forStr)
	if err == nil && (!value.Hashable(key) || tupleDepth(key) > maxKeyDepth) {
		err = TypeErrorf("a %s cannot be a dict key", value.TypeName(key))
	}
	return key, err
}

func tupleDepth(v any) int {
	tuple, _ := v.(value.Tuple)
	depth := 0
	for _, item := range tuple {
		depth = max(depth, 1+tupleDepth(item))
	}
	return depth
}

// Truth is Python's bool(v).
func Truth(v any) (bool, error) {
	switch v := v.(type) {
	case bool:
		return v, nil
	case *Undefined:
		return false, v
	case Range:
		return v.Len() > 0, nil
	case Unsealed:
		return v.Text != "", nil
	case blank:
		return false, nil
	case TimeDelta:
		return v.Micros != 0, nil
	case *Foreign:
		return v.IsTrue, nil
	}
	return value.Truthy(v), nil
}

// Len is Python's len(v).
func Len(v any) (int, error) {
	switch v := v.(type) {
	case *value.List:
		return len(v.Items), nil
	case *value.Dict:
		return v.Len(), nil
	case value.Tuple:
		return len(v), nil
	case string:
		return utf8.RuneCountInString(v), nil
	case value.Bytes:
		return len(v), nil
	case Range:
		return v.Len(), nil
	case *Vars:
		names, err := v.Names()
		return len(names), err
	case *loop:
		return v.length()
	case *Foreign:
		if v.Tuple != nil {
			return len(v.Tuple), nil
		}
	case *Undefined:
		return 0, v
	}
	return 0, TypeErrorf("%s has no length", value.TypeName(v))
}

// IsMapping reports whether v is a dict or a lazy mapping.
func IsMapping(v any) bool {
	switch v.(type) {
	case *value.Dict, *Vars:
		return true
	}
	return false
}

// IsCallable reports whether a template can call v.
func IsCallable(v any) bool {
	_, ok := v.(callable)
	return ok
}

// Mapping returns a dict, or a lazy mapping as a dict of deferred values.
func (s *Session) Mapping(v any) (*value.Dict, bool) {
	if vars, ok := v.(*Vars); ok {
		dict, err := vars.asDict()
		return dict, err == nil
	}
	dict, ok := v.(*value.Dict)
	return dict, ok
}

// Elements returns what Python's iteration over v gives, and leaves deferred elements as they are.
// The caller must not change the slice.
func (s *Session) Elements(v any) ([]any, error) {
	switch v := v.(type) {
	case *value.List:
		return v.Items, nil
	case value.Tuple:
		return v, nil
	case *value.Dict:
		return s.generate(v.Len(), func(i int) any { key, _ := v.At(i); return key })
	case string:
		if err := CheckItems(utf8.RuneCountInString(v)); err != nil {
			return nil, err
		}
		characters := characters(v)
		return s.generate(len(characters), func(i int) any { return characters[i] })
	case value.Bytes:
		return s.generate(len(v), func(i int) any { return int(v[i]) })
	case Range:
		return s.generate(v.Len(), func(i int) any { return v.at(i) })
	case *Vars:
		names, err := v.Names()
		return value.ListOf(names).Items, err
	case *Foreign:
		if v.Tuple != nil {
			return v.Tuple, nil
		}
		listed, err := v.Use(s, "list", nil, nil)
		items, _ := value.Items(listed)
		return items, err
	case blank:
		return nil, nil
	case *Undefined:
		return nil, v
	}
	return nil, TypeErrorf(phrase.NotIterable, value.TypeName(v))
}

func (s *Session) generate(n int, at func(int) any) ([]any, error) {
	if err := s.spendItems(n); err != nil {
		return nil, err
	}
	items := make([]any, n)
	for i := range items {
		items[i] = at(i)
	}
	return items, nil
}

// Items is Elements with each element resolved, so that some may be *Undefined.
func (s *Session) Items(v any) ([]any, error) { return s.items(v, s.Resolve) }

// CarryItems is Items, but some may be Unsealed.
func (s *Session) CarryItems(v any) ([]any, error) { return s.items(v, s.Carry) }

func (s *Session) items(v any, resolve func(any) (any, error)) ([]any, error) {
	items, err := s.Elements(v)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(items, isDeferred) {
		if items, err = each.Try(items, resolve); err != nil {
			return nil, err
		}
	}
	return items, s.Spend(len(items))
}

func isDeferred(element any) bool {
	switch element.(type) {
	case *thunk, *member, *privateCopy, Unsealed:
		return true
	}
	return false
}

// AsInt returns an int or a bool as an int.
func AsInt(v any) (int, bool) {
	switch v := v.(type) {
	case int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// AsFloat returns any number as a float.
func AsFloat(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		f, _ := v.Float64()
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// AsBig returns any whole number as a big one, which the caller must not change.
func AsBig(v any) (*big.Int, bool) {
	if n, ok := AsInt(v); ok {
		return big.NewInt(int64(n)), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}
