package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// lazyMethod is a method of a container, with the number of its parameters that must be given.
func lazyMethod[T any](method func(*Call, T) (any, error), required int, params ...string) *Function {
	return &Function{Params: params, Required: required, Mode: Lazy, Run: on(method)}
}

func sequenceMethods() methods {
	return methods{
		"index": lazyMethod(sequenceIndex, 1, "value", "start", "stop"),
		"count": lazyMethod(sequenceCount, 1, "value"),
	}
}

func listMethods() methods {
	table := methods{
		"append": lazyMethod(func(c *Call, list *value.List) (any, error) {
			list.Items = append(c.growable(list), c.Arg(0, nil))
			return nil, CheckItems(len(list.Items))
		}, 1, "object"),
		"extend": lazyMethod(listExtend, 1, "iterable"),
		"insert": lazyMethod(listInsert, 2, "index", "object"),
		"remove": lazyMethod(listRemove, 1, "value"),
		"pop":    lazyMethod(listPop, 0, "index"),
		"sort":   lazyMethod(listSort, 0, "key", "reverse"),
		"clear": lazyMethod(func(_ *Call, list *value.List) (any, error) {
			list.Items = nil
			return nil, nil
		}, 0),
		"reverse": lazyMethod(func(c *Call, list *value.List) (any, error) {
			slices.Reverse(c.detach(list))
			return nil, nil
		}, 0),
		"copy": lazyMethod(func(c *Call, list *value.List) (any, error) {
			return shallowCopy(list), c.Spend(len(list.Items))
		}, 0),
	}
	table["append"].Seals, table["insert"].Seals = KeepsSeals, KeepsSeals
	maps.Copy(table, sequenceMethods())
	return table
}

// detach gives a list elements of its own to rearrange: a filter may have made it on another's.
func (s *Session) detach(list *value.List) []any {
	s.steps += len(list.Items) / comparisonsPerStep
	list.Items = slices.Clone(list.Items)
	return list.Items
}

// growable is detach for appending, which needs it only once.
func (s *Session) growable(list *value.List) []any {
	if s.task.grown[list] {
		return list.Items
	}
	if s.task.grown == nil {
		s.task.grown = map[*value.List]bool{}
	}
	s.task.grown[list] = true
	return s.detach(list)
}

func sequenceIndex(c *Call, sequence any) (any, error) {
	items, err := c.Elements(sequence)
	if err != nil {
		return nil, err
	}
	span, err := slicePositions(len(items), c.Arg(1, nil), c.Arg(2, nil), nil)
	if err != nil {
		return nil, err
	}
	i, err := c.position(items[span.Start:max(span.Start, span.Stop)], c.Arg(0, nil))
	if i < 0 && err == nil {
		err = errNotInList
	}
	return span.Start + i, err
}

var errNotInList = errors.New("the value is not in the list")

func sequenceCount(c *Call, sequence any) (any, error) {
	items, err := c.Items(sequence)
	count := 0
	for i := 0; i < len(items) && err == nil; i++ {
		var equal bool
		if equal, err = c.Equal(items[i], c.Arg(0, nil)); equal {
			count++
		}
	}
	return count, err
}

func listExtend(c *Call, list *value.List) (any, error) {
	more, err := c.Elements(c.Arg(0, nil))
	if err := cmp.Or(err, CheckItems(len(list.Items)+len(more))); err != nil {
		return nil, err
	}
	list.Items = append(c.growable(list), more...)
	return nil, c.Spend(len(more))
}

func listInsert(c *Call, list *value.List) (any, error) {
	i, err := c.Int(0, 0)
	if err != nil {
		return nil, err
	}
	if i < 0 {
		i += len(list.Items)
	}
	list.Items = slices.Insert(c.detach(list), min(max(i, 0), len(list.Items)), c.Arg(1, nil))
	return nil, nil
}

func listRemove(c *Call, list *value.List) (any, error) {
	i, err := c.position(list.Items, c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	if i < 0 {
		return nil, errNotInList
	}
	list.Items = slices.Delete(c.detach(list), i, i+1)
	return nil, nil
}

func listPop(c *Call, list *value.List) (any, error) {
	i, err := c.Int(0, -1)
	if err != nil {
		return nil, err
	}
	if i < 0 {
		i += len(list.Items)
	}
	if i < 0 || i >= len(list.Items) {
		return nil, errors.New("the list is empty, or has no such position")
	}
	popped := list.Items[i]
	list.Items = slices.Delete(c.detach(list), i, i+1)
	return c.Carry(popped)
}

func listSort(c *Call, list *value.List) (any, error) {
	items, err := c.CarryItems(list)
	if err != nil {
		return nil, err
	}
	keys, err := each.Try(items, func(key any) (_ any, err error) {
		if keyOf := c.Arg(0, nil); keyOf != nil {
			if key, err = c.call(keyOf, arguments{values: []any{key}}); err != nil {
				return nil, err
			}
		}
		return c.Force(key)
	})
	if err != nil {
		return nil, err
	}
	sorted, err := SortedBy(items, keys, c.Bool(1, false))
	list.Items = sorted.Items
	return nil, err
}

func mappingMethods() methods {
	return methods{
		"get": lazyMethod(mappingGet, 1, "key", "default"),
		"keys": lazyMethod(func(c *Call, mapping any) (any, error) {
			keys, err := c.Elements(mapping)
			return value.NewList(keys...), err
		}, 0),
		"values": mappingView(func(_, v any) any { return v }),
		"items":  mappingView(func(key, v any) any { return value.Tuple{key, v} }),
		"copy": lazyMethod(func(c *Call, mapping any) (any, error) {
			dict, err := asDict(mapping)
			c.steps += dict.Len()
			return shallowCopy(dict), err
		}, 0),
	}
}

func asDict(mapping any) (*value.Dict, error) {
	if vars, ok := mapping.(*Vars); ok {
		return vars.asDict()
	}
	dict, _ := mapping.(*value.Dict)
	return dict, nil
}

func mappingView(element func(key, v any) any) *Function {
	return lazyMethod(func(c *Call, mapping any) (any, error) {
		dict, err := asDict(mapping)
		if err != nil {
			return nil, err
		}
		if _, lazy := mapping.(*Vars); !lazy {
			if err := c.checkLeaves(dict); err != nil {
				return nil, err
			}
		}
		items, err := c.generate(dict.Len(), func(i int) any { return element(dict.At(i)) })
		return value.NewList(items...), err
	}, 0)
}

// checkLeaves returns the first of a dict's own templates that gives no value, as Ansible does when
// it lists a dict's items.
func (s *Session) checkLeaves(dict *value.Dict) error {
	for i := range dict.Len() {
		if element := dict.ValueAt(i); isDeferred(element) {
			if _, err := s.prepare(Lazy, KeepsSeals, element); err != nil {
				return err
			}
		}
	}
	return nil
}

func mappingGet(c *Call, mapping any) (any, error) {
	key, err := c.dictKey(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	if name, ok := key.(string); ok {
		if found, ok, err := c.namedItem(mapping, name); ok {
			return found, err
		}
	} else if dict, ok := mapping.(*value.Dict); ok {
		if found, ok := dict.Lookup(key); ok {
			return c.Carry(found)
		}
	}
	// hostvars answers for every name, if only with an undefined value, so the default is never used.
	if vars, ok := mapping.(*Vars); ok && vars.isHostvars() {
		return Undefinedf("there is no host %s", value.Repr(key)), nil
	}
	return c.Arg(1, nil), nil
}

func dictMethods() methods {
	table := methods{
		"update": {Rest: true, Keywords: true, Mode: Lazy, Seals: KeepsSeals, Run: on(func(c *Call, dict *value.Dict) (any, error) {
			more, err := dictOfArguments(c)
			dict.Update(more)
			return nil, err
		})},
		"pop":        lazyMethod(dictPop, 1, "key", "default"),
		"popitem":    lazyMethod(dictPopItem, 0),
		"setdefault": lazyMethod(dictSetDefault, 1, "key", "default"),
		"fromkeys":   lazyMethod(dictFromKeys, 1, "iterable", "value"),
		"clear": lazyMethod(func(_ *Call, dict *value.Dict) (any, error) {
			*dict = value.Dict{}
			return nil, nil
		}, 0),
	}
	table["setdefault"].Seals = KeepsSeals
	maps.Copy(table, mappingMethods())
	return table
}

func dictPop(c *Call, dict *value.Dict) (any, error) {
	key, err := c.dictKey(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	found, ok := dict.Lookup(key)
	if !ok && !c.Has(1) {
		return nil, fmt.Errorf("the dict has no key %q", value.Str(key))
	}
	if !ok {
		return c.Arg(1, nil), nil
	}
	dict.Remove(key)
	c.steps += dict.Len()
	return c.Carry(found)
}

func dictPopItem(_ *Call, dict *value.Dict) (any, error) {
	if dict.Len() == 0 {
		return nil, errors.New("the dict is empty")
	}
	key, v := dict.At(dict.Len() - 1)
	dict.Remove(key)
	return value.Tuple{key, v}, nil
}

func dictSetDefault(c *Call, dict *value.Dict) (any, error) {
	key, err := c.dictKey(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	if found, ok := dict.Lookup(key); ok {
		return c.Carry(found)
	}
	dict.Store(key, c.Arg(1, nil))
	return c.Arg(1, nil), nil
}

func dictFromKeys(c *Call, _ any) (any, error) {
	keys, err := c.Items(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	dict := value.NewDict(len(keys))
	for _, key := range keys {
		if key, err = c.dictKey(key); err != nil {
			return nil, err
		}
		dict.Store(key, c.Arg(1, nil))
	}
	return dict, nil
}
