package plugin

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// tagKey is the one key of an object that stands for a value which JSON lacks: {"$": [tag, content]}.
	tagKey = "$"
	// maxDepth is well inside the recursion limit of Python.
	maxDepth = 200
)

// Tagged is a value in the form that one of the readers in fleetpipe_plugins takes. Its content is plain JSON.
type Tagged struct {
	Tag     string
	Content any
}

// AsData reads a tag from Python where only data will do, which a named tuple is.
func (t Tagged) AsData() (any, error) {
	fields, _ := t.Content.(*value.Dict)
	if tuple := value.Field[value.Tuple](fields, "tuple"); tuple != nil {
		return tuple, nil
	}
	return nil, fmt.Errorf("this kind of plugin cannot give a value of type %s", cmp.Or(value.Field[string](fields, "type"), t.Tag))
}

// Types carries the values that only some callers know, such as a template engine's.
type Types interface {
	// Export returns a Tagged, or a value to send in place of v.
	Export(v any) (any, error)
	// Import returns the value that Python meant by a tag.
	Import(Tagged) (any, error)
}

// Encoded is a value that is ready to be sent.
type Encoded struct {
	json any
}

// Encode converts a value ahead of a call. A string is data in Python too; only a *value.Template is rendered.
func Encode(v any, types Types) (Encoded, error) {
	json, err := encode(v, types, 0)
	return Encoded{json}, err
}

// Marshal returns a value as the JSON of the wire, for keeping.
func Marshal(v any) ([]byte, error) {
	json, err := encode(v, nil, 0)
	if err != nil {
		return nil, err
	}
	return value.AppendJSON(nil, json)
}

// Unmarshal is the inverse of Marshal.
func Unmarshal(data []byte) (any, error) {
	parsed, err := value.ParseJSON(string(data))
	if err != nil {
		return nil, err
	}
	return decode(parsed, nil)
}

func tag(name string, content any) *value.Dict {
	return value.DictOf(tagKey, value.NewList(name, content))
}

func encode(v any, types Types, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("a value for a plugin is nested more than %d deep, or contains itself", maxDepth)
	}
	switch v := v.(type) {
	case nil, bool, int, *big.Int, float64, string:
		return v, nil
	case value.Unsafe:
		return string(v), nil
	case *value.Template:
		return tag("template", v.Source), nil
	case value.Sealed:
		return tag("sealed", string(v)), nil
	case value.Bytes:
		return tag("bytes", base64.StdEncoding.EncodeToString([]byte(v))), nil
	case value.Date:
		return tag("date", v.ISO()), nil
	case value.DateTime:
		return tag("datetime", v.ISO()), nil
	case Encoded:
		return v.json, nil
	case Tagged:
		return tag(v.Tag, v.Content), nil
	case *value.List:
		return encodeItems(v.Items, types, depth)
	case value.Tuple:
		items, err := encodeItems(v, types, depth)
		return tag("tuple", items), err
	case *value.Dict:
		return encodeDict(v, types, depth)
	}
	if types == nil {
		return nil, fmt.Errorf("a value of type %s cannot be given to a plugin", value.TypeName(v))
	}
	exported, err := types.Export(v)
	if err != nil {
		return nil, err
	}
	return encode(exported, types, depth+1)
}

func encodeItems(items []any, types Types, depth int) (*value.List, error) {
	encoded, err := each.Try(items, func(item any) (any, error) { return encode(item, types, depth+1) })
	return value.NewList(encoded...), err
}

func encodeDict(dict *value.Dict, types Types, depth int) (any, error) {
	if dict.Len() == 0 {
		return &value.Dict{}, nil
	}
	if dict.HasOnlyTextKeys() && !looksTagged(dict) {
		encoded := dict.Clone()
		for i := range dict.Len() {
			item, err := encode(dict.ValueAt(i), types, depth+1)
			if err != nil {
				return nil, err
			}
			encoded.SetAt(i, item)
		}
		return encoded, nil
	}
	pairs := value.NewList()
	for key, item := range dict.Pairs() {
		pair, err := encodeItems([]any{key, item}, types, depth)
		if err != nil {
			return nil, err
		}
		pairs.Items = append(pairs.Items, pair)
	}
	return tag("pairs", pairs), nil
}

func looksTagged(dict *value.Dict) bool {
	return dict.Len() == 1 && dict.Has(tagKey)
}

// decode is the inverse of encode. It changes parsed in place.
func decode(parsed any, types Types) (_ any, err error) {
	switch v := parsed.(type) {
	case *value.List:
		for i, item := range v.Items {
			if v.Items[i], err = decode(item, types); err != nil {
				return nil, err
			}
		}
	case *value.Dict:
		if looksTagged(v) {
			return decodeTagged(v.ValueAt(0), types)
		}
		for i := range v.Len() {
			item, err := decode(v.ValueAt(i), types)
			if err != nil {
				return nil, err
			}
			v.SetAt(i, item)
		}
	}
	return parsed, nil
}

func decodeTagged(tagged any, types Types) (any, error) {
	pair, _ := value.Items(tagged)
	if len(pair) != 2 {
		return nil, errors.New("a tagged value from a plugin is malformed")
	}
	content, err := decode(pair[1], types)
	if err != nil {
		return nil, err
	}
	name, _ := pair[0].(string)
	text, _ := content.(string)
	items, _ := value.Items(content)
	switch name {
	case "template":
		return &value.Template{Source: text}, nil
	case "sealed":
		return value.Sealed(text), nil
	case "bytes":
		data, err := base64.StdEncoding.DecodeString(text)
		return value.Bytes(data), err
	case "date", "datetime":
		return pyvalue.FromISO(text)
	case "tuple":
		return value.Tuple(items), nil
	case "pairs":
		if dict, ok := pyvalue.FromPairs(items); ok {
			return dict, nil
		}
		return nil, errors.New("a plugin gave a dict with a key of a type that is not supported")
	}
	if types == nil {
		return Tagged{name, content}.AsData()
	}
	return types.Import(Tagged{name, content})
}
