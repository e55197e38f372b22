package filters

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func dictFilters() table {
	return table{
		"items":           lazy("", dictItems),
		"dict2items":      lazy("?key_name ?value_name", dictToItems),
		"items2dict":      lazy("?key_name ?value_name", itemsToDict),
		"combine":         keepingSeals(strict("* **", combine)),
		"rekey_on_member": lazy("key ?duplicates", rekeyOnMember),
		"subelements":     lazy("subelements ?skip_missing", subelements),
	}
}

// resolvedDict returns a mapping with the top level of each value rendered and defined. It is read-only.
func resolvedDict(c *jinja.Call, in any) (*value.Dict, error) {
	dict, ok := c.Mapping(in)
	if !ok {
		return nil, wrongType("a dict", in)
	}
	resolved := value.NewDict(dict.Len())
	for key, v := range dict.Pairs() {
		v, err := defined(c.Carry(v))
		if err != nil {
			return nil, err
		}
		resolved.Store(key, v)
	}
	return resolved, nil
}

// member returns a mapping's value under a key, rendered at its top level.
func member(c *jinja.Call, mapping, key any) (v any, found bool, err error) {
	dict, ok := c.Mapping(mapping)
	if !ok {
		return nil, false, wrongType("a dict", mapping)
	}
	if v, found = dict.Lookup(key); found {
		v, err = defined(c.Resolve(v))
	}
	return v, found, err
}

// store is dict[key] = v, for a key that may be of any type.
func store(c *jinja.Call, dict *value.Dict, key, v any) error {
	key, err := c.Force(key)
	if err != nil || !value.Hashable(key) {
		return cmp.Or(err, jinja.TypeErrorf("a %s cannot be a key", value.TypeName(key)))
	}
	dict.Store(key, v)
	return nil
}

func pairsOf(dict *value.Dict) []any {
	return pyvalue.Entries(dict, func(key, v any) any { return value.Tuple{key, v} })
}

func dictItems(c *jinja.Call, in any) (any, error) {
	dict, err := resolvedDict(c, in)
	return value.NewList(pairsOf(dict)...), err
}

func dictToItems(c *jinja.Call, in any) (any, error) {
	keyName, valueName := c.Arg(0, "key"), c.Arg(1, "value")
	if !value.Hashable(keyName) || !value.Hashable(valueName) {
		return nil, jinja.TypeErrorf("a list or dict cannot be a key")
	}
	dict, err := resolvedDict(c, in)
	return value.ListOf(pyvalue.Entries(dict, func(key, v any) any { return value.DictOf(keyName, key, valueName, v) })), err
}

func itemsToDict(c *jinja.Call, in any) (any, error) {
	if _, ok := value.Items(in); !ok {
		return nil, wrongType("a list", in)
	}
	items, err := definedItems(c, in)
	keyName, valueName := c.Arg(0, "key"), c.Arg(1, "value")
	dict := value.NewDict(len(items))
	for _, item := range items {
		key, hasKey, err1 := member(c, item, keyName)
		v, hasValue, err2 := member(c, item, valueName)
		if err := cmp.Or(err1, err2, store(c, dict, key, v)); err != nil {
			return nil, err
		}
		if !hasKey || !hasValue {
			return nil, jinja.TypeErrorf("each item must have the keys %s and %s", value.Repr(keyName), value.Repr(valueName))
		}
	}
	return dict, err
}

// valuesOrItems returns the values of a mapping, or the items of a list.
func valuesOrItems(c *jinja.Call, in any) ([]any, error) {
	if _, ok := value.Items(in); ok {
		return definedItems(c, in)
	}
	if !jinja.IsMapping(in) {
		return nil, jinja.TypeErrorf("%s: it is %s", phrase.NoCollection, value.TypeName(in))
	}
	dict, err := resolvedDict(c, in)
	return pyvalue.Values(dict), err
}

func rekeyOnMember(c *jinja.Call, in any) (any, error) {
	duplicates := c.Arg(1, "error")
	if duplicates != "error" && duplicates != "overwrite" {
		return nil, phrase.Errorf(phrase.BadDuplicates + "; use error or overwrite")
	}
	items, err := valuesOrItems(c, in)
	rekeyed := value.NewDict(len(items))
	for i, item := range items {
		if !jinja.IsMapping(item) {
			return nil, jinja.TypeErrorf("%s: item %d is %s", phrase.ItemNotDict, i+1, value.TypeName(item))
		}
		key, found, err := member(c, item, c.Arg(0, nil))
		switch err := cmp.Or(err, store(c, rekeyed, key, item)); {
		case err != nil:
			return nil, err
		case !found:
			return nil, phrase.Errorf("in item %d the key "+phrase.KeyNotFound, i+1, value.Repr(c.Arg(0, nil)))
		case duplicates == "error" && rekeyed.Len() <= i:
			return nil, phrase.Errorf("item %d: its "+phrase.KeyNotUnique, i+1, value.Repr(c.Arg(0, nil)))
		}
	}
	return rekeyed, err
}

func subelements(c *jinja.Call, in any) (any, error) {
	var path []any
	items, err := valuesOrItems(c, in)
	if err != nil {
		return nil, err
	}
	switch keys := c.Arg(0, nil).(type) {
	case string:
		path = value.ListOf(strings.Split(keys, ".")).Items
	case *value.List:
		path, err = definedItems(c, keys)
	default:
		err = wrongType("a key or a list of keys", keys)
	}
	var pairs []any
	for i := 0; i < len(items) && err == nil; i++ {
		var children []any
		children, err = listAt(c, items[i], path, c.Bool(1, false))
		for _, child := range children {
			pairs = append(pairs, value.Tuple{items[i], child})
		}
		err = cmp.Or(err, jinja.CheckItems(len(pairs)))
	}
	return value.NewList(pairs...), err
}

func listAt(c *jinja.Call, v any, path []any, skipMissing bool) ([]any, error) {
	for _, key := range path {
		next, found, err := member(c, v, key)
		switch {
		case err != nil || !found && skipMissing:
			return nil, err
		case !found:
			return nil, fmt.Errorf("an item has no key %s; skip_missing=true passes over such items", value.Repr(key))
		}
		v = next
	}
	if _, ok := v.(*value.List); !ok {
		return nil, wrongType("a list under that key", v)
	}
	return definedItems(c, v)
}
