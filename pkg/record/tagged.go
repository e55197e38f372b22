package record

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// In the templates field, an object with one of these as its only key stands for another type.
const (
	tagVault    = "__ansible_vault"
	tagUnsafe   = "__ansible_unsafe"
	tagBytes    = "__fleetpipe_bytes"
	tagDate     = "__fleetpipe_date"
	tagDateTime = "__fleetpipe_datetime"
	tagTuple    = "__fleetpipe_tuple"
	tagPairs    = "__fleetpipe_pairs"
)

// IsPlain reports whether a definition is a finished value that JSON carries without loss.
func IsPlain(definition any) bool {
	switch v := definition.(type) {
	case *value.Template, value.Sealed, value.Bytes, value.Date, value.DateTime, value.Tuple:
		return false
	case *value.List:
		return !slices.ContainsFunc(v.Items, func(item any) bool { return !IsPlain(item) })
	case *value.Dict:
		for _, item := range v.All() {
			if !IsPlain(item) {
				return false
			}
		}
		return v.HasOnlyTextKeys()
	}
	return true
}

// Tag returns a definition as the templates field holds it, where all text is trusted and
// everything that JSON can't carry is a tagged leaf.
func Tag(definition any) any {
	switch v := definition.(type) {
	case string:
		if value.HoldsJinja(v) {
			return value.DictOf(tagUnsafe, v)
		}
	case value.Unsafe:
		return value.DictOf(tagUnsafe, string(v))
	case value.Sealed:
		return value.DictOf(tagVault, string(v))
	case value.Bytes:
		return value.DictOf(tagBytes, base64.StdEncoding.EncodeToString([]byte(v)))
	case value.Date:
		return value.DictOf(tagDate, v.ISO())
	case value.DateTime:
		return value.DictOf(tagDateTime, v.ISO())
	case value.Tuple:
		return value.DictOf(tagTuple, tagItems(v))
	case *value.List:
		return tagItems(v.Items)
	case *value.Dict:
		if _, _, looksTagged := tagOf(v); v.HasOnlyTextKeys() && !looksTagged {
			return tagFields(v)
		}
		pairs := value.NewList()
		for key, item := range v.Pairs() {
			pairs.Items = append(pairs.Items, tagItems([]any{key, item}))
		}
		return value.DictOf(tagPairs, pairs)
	}
	return definition
}

func tagItems(items []any) *value.List { return value.NewList(each.Map(items, Tag)...) }

func tagFields(dict *value.Dict) *value.Dict {
	tagged := dict.Clone()
	for i := range dict.Len() {
		tagged.SetAt(i, Tag(dict.ValueAt(i)))
	}
	return tagged
}

func tagOf(dict *value.Dict) (tag string, content any, ok bool) {
	if dict.Len() != 1 {
		return "", nil, false
	}
	key, content := dict.At(0)
	tag, _ = key.(string)
	return tag, content, tag == tagVault || tag == tagUnsafe || strings.HasPrefix(tag, "__fleetpipe_")
}

// Untag is the inverse of Tag.
//
// Deprecated: a record that was read has its Templates untagged already.
func Untag(tagged any) (any, error) {
	switch v := tagged.(type) {
	case string:
		return value.Trusted(v, "", 0), nil
	case *value.List:
		items, err := each.Try(v.Items, Untag)
		return value.NewList(items...), err
	case *value.Dict:
		if tag, content, ok := tagOf(v); ok {
			return untagLeaf(tag, content)
		}
		return untagFields(v)
	}
	return tagged, nil
}

func untagFields(tagged *value.Dict) (*value.Dict, error) {
	dict := tagged.Clone()
	for i := range tagged.Len() {
		definition, err := Untag(tagged.ValueAt(i))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tagged.Names()[i], err)
		}
		dict.SetAt(i, definition)
	}
	return dict, nil
}

func untagLeaf(tag string, content any) (any, error) {
	text, isText := content.(string)
	items, isList := value.Items(content)
	switch {
	case tag == tagVault && isText:
		return value.Sealed(text), nil
	case tag == tagUnsafe && isText:
		return value.Unsafe(text), nil
	case tag == tagBytes && isText:
		data, err := base64.StdEncoding.DecodeString(text)
		return value.Bytes(data), err
	case (tag == tagDate || tag == tagDateTime) && isText:
		return pyvalue.FromISO(text)
	case tag == tagTuple && isList:
		items, err := each.Try(items, Untag)
		return value.Tuple(items), err
	case tag == tagPairs && isList:
		pairs, err := each.Try(items, Untag)
		dict, ok := pyvalue.FromPairs(pairs)
		if !ok {
			return nil, fmt.Errorf("%s must hold [key, value] pairs", tagPairs)
		}
		return dict, err
	}
	return nil, fmt.Errorf("%s with a %s inside is not a known tagged value", tag, value.TypeName(content))
}
