package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func jsonFilters() table {
	return table{
		"to_json":      strict("?profile ?vault_to_text ?preprocess_unsafe **", toJSON),
		"to_nice_json": strict("?indent ?sort_keys **", toNiceJSON),
		"tojson":       strict("?indent", asMarkup(toHTMLSafeJSON)),
		"from_json":    strict("?profile **", fromJSON),
	}
}

// jsonWriter holds the options of Python's json.dumps.
type jsonWriter struct {
	value.JSONStyle
	finiteOnly bool
	plain      bool // Python's own encoder, not Ansible's: it takes no dates, and sorts keys by value
	otherKeys  bool // check met a key that is not text
}

func newJSONWriter(indent any) (w jsonWriter, err error) {
	w.JSONStyle = value.JSONStyle{ASCII: true, ItemSeparator: ", ", KeySeparator: ": "}
	if indent != nil {
		w.Multiline, w.ItemSeparator = true, ","
		w.Indent, err = indentation(indent)
	}
	return w, err
}

func checkProfile(profile any) error {
	if profile != nil && profile != "tagless" {
		return errors.New("the only profile that is supported is tagless")
	}
	return nil
}

func (w *jsonWriter) setOptions(keywords *value.Dict) error {
	for name, v := range keywords.All() {
		switch name {
		case "sort_keys":
			w.SortKeys = value.Truthy(v)
		case "ensure_ascii":
			w.ASCII = value.Truthy(v)
		case "allow_nan":
			w.finiteOnly = !value.Truthy(v)
		case "separators":
			if pair, _ := value.Items(v); len(pair) == 2 && value.Truthy(pair[0]) && value.Truthy(pair[1]) {
				w.ItemSeparator, w.KeySeparator = value.Str(pair[0]), value.Str(pair[1])
			} else if v != nil {
				return errors.New("separators must be a pair of texts that are not empty")
			}
		case "profile":
			if err := checkProfile(v); err != nil {
				return err
			}
		case "indent", "skipkeys", "check_circular", "vault_to_text", "preprocess_unsafe": // read before, or without effect
		default:
			return jinja.TypeErrorf("there is no parameter %q", name)
		}
	}
	return nil
}

func toJSON(c *jinja.Call, in any) (any, error) {
	w, err := newJSONWriter(pyvalue.Get(c.Keywords, "indent", nil))
	if err := cmp.Or(err, checkProfile(c.Arg(0, nil)), w.setOptions(c.Keywords)); err != nil {
		return nil, err
	}
	return w.write(in)
}

func toNiceJSON(c *jinja.Call, in any) (any, error) {
	w, err := newJSONWriter(c.Arg(0, 4))
	if err := cmp.Or(err, w.setOptions(c.Keywords)); err != nil {
		return nil, err
	}
	w.SortKeys, w.ItemSeparator, w.KeySeparator = c.Bool(1, true), ",", ": "
	return w.write(in)
}

func toHTMLSafeJSON(c *jinja.Call, in any) (any, error) {
	w, err := newJSONWriter(c.Arg(0, nil))
	if err != nil {
		return nil, err
	}
	w.SortKeys, w.plain = true, true
	text, err := w.write(in)
	return strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(text), err
}

func (w *jsonWriter) write(v any) (string, error) {
	size := 0
	if err := w.check(v, 0, &size); err != nil {
		return "", err
	}
	if w.otherKeys && !w.plain {
		v = withTextKeys(v)
	}
	text, err := w.Append(make([]byte, 0, size), v)
	return string(text), err
}

// check refuses what Python would not write, and adds up roughly the size of what it would.
func (w *jsonWriter) check(v any, depth int, size *int) (err error) {
	*size += len(w.ItemSeparator) + depth*len(w.Indent) + len(`""`)
	switch v := v.(type) {
	case string:
		*size += len(v)
	case nil, bool, int, *big.Int:
	case float64:
		if w.finiteOnly && !pymath.IsFinite(v) {
			err = errors.New("allow_nan is off, and a number is not finite")
		}
	case *value.List, value.Tuple:
		items, _ := value.Items(v)
		for i := 0; i < len(items) && err == nil; i++ {
			err = w.check(items[i], depth+1, size)
		}
	case *value.Dict:
		err = w.checkDict(v, depth, size)
	default:
		if !is[value.Date](v) && !is[value.DateTime](v) || w.plain {
			err = jinja.TypeErrorf("a value of type %s has no JSON form", value.TypeName(v))
		}
	}
	return cmp.Or(err, jinja.CheckText(*size))
}

func (w *jsonWriter) checkDict(dict *value.Dict, depth int, size *int) error {
	for name, item := range dict.All() {
		*size += len(name) + len(w.KeySeparator) + len(`""`)
		if err := w.check(item, depth+1, size); err != nil {
			return err
		}
	}
	if dict.HasOnlyTextKeys() {
		return nil
	}
	w.otherKeys = true
	firstKey, _ := dict.At(0)
	for key := range dict.Pairs() {
		if _, err := jinja.Compare(firstKey, key); err != nil && w.plain && dict.Len() > 1 {
			return err
		}
		if kind := value.TypeName(key); !slices.Contains([]string{"str", "int", "float", "bool", "NoneType"}, kind) {
			return jinja.TypeErrorf("a key of type %s has no JSON form", kind)
		}
	}
	return nil
}

func withTextKeys(v any) any {
	if items, ok := value.Items(v); ok {
		return value.NewList(each.Map(items, withTextKeys)...)
	}
	dict, ok := v.(*value.Dict)
	if !ok {
		return v
	}
	converted := value.NewDict(dict.Len())
	for name, item := range dict.All() {
		converted.Set(name, withTextKeys(item))
	}
	return converted
}

func fromJSON(c *jinja.Call, in any) (any, error) {
	if err := checkProfile(c.Arg(0, nil)); err != nil {
		return nil, err
	}
	if c.Keywords.Len() > 0 {
		return nil, fmt.Errorf("the parameter %s is not supported", c.Keywords.Names()[0])
	}
	if !is[string](in) && !is[value.Bytes](in) {
		return nil, wrongType("text", in)
	}
	return value.ParseJSON(rawText(in))
}
