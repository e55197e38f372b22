package jq

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"weak"

	"github.com/itchyny/gojq"

	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// pruneStep is how many keys are noted between two searches for objects that are gone.
const pruneStep = 1 << 20

// objects holds the key order of gojq's objects, which are Go maps and have none.
// gojq copies a map to change it, so an order is noted by the map's address.
type objects struct {
	// orders is weak, or a reduce that adds key after key would keep every step in memory.
	orders    map[weak.Pointer[byte]][]string
	unpruned  int
	converted map[*value.Dict]map[string]any // the hosts of a listing share most of their dicts
	hasNaN    bool
}

func newObjects() *objects {
	return &objects{orders: map[weak.Pointer[byte]][]string{}, converted: map[*value.Dict]map[string]any{}}
}

func address(object map[string]any) weak.Pointer[byte] {
	return weak.Make((*byte)(reflect.ValueOf(object).UnsafePointer()))
}

func (o *objects) note(object map[string]any, order []string) {
	o.orders[address(object)] = order
	o.unpruned += len(order)
	if o.unpruned > pruneStep {
		o.unpruned = 0
		maps.DeleteFunc(o.orders, func(at weak.Pointer[byte], _ []string) bool { return at.Value() == nil })
	}
}

// keys returns an object's keys in the order noted for it, or else sorted.
func (o *objects) keys(object map[string]any) []string {
	if len(object) > 1 {
		if order, ok := o.orders[address(object)]; ok {
			return order
		}
	}
	return slices.Sorted(maps.Keys(object))
}

// inherit orders each new object within v as the objects at its place in sources are ordered.
// Keys that no source has come last.
func (o *objects) inherit(v any, sources []any) {
	switch v := v.(type) {
	case map[string]any:
		if _, known := o.orders[address(v)]; !known {
			o.inheritObject(v, sources)
		}
	case []any:
		for _, source := range slices.Backward(sources) {
			old, _ := source.([]any)
			if len(old) == 0 || len(v) == 0 || &old[0] == &v[0] {
				continue
			}
			for i := range min(len(v), len(old)) {
				o.inherit(v[i], old[i:i+1])
			}
		}
	}
}

func (o *objects) inheritObject(object map[string]any, sources []any) {
	order := make([]string, 0, len(object))
	inner := make(map[string][]any, len(object))
	for _, source := range sources {
		old, _ := source.(map[string]any)
		for _, key := range o.keys(old) {
			if _, kept := object[key]; !kept {
				continue
			}
			if inner[key] == nil {
				order = append(order, key)
			}
			inner[key] = append(inner[key], old[key])
		}
	}
	inherited := len(order)
	for key, item := range object {
		if inner[key] == nil {
			order = append(order, key)
		} else {
			o.inherit(item, inner[key])
		}
	}
	slices.Sort(order[inherited:])
	o.note(object, order)
}

// convert returns a value in gojq's form.
func (o *objects) convert(v any) any {
	switch v := v.(type) {
	case nil, bool, int, *big.Int, string:
		return v
	case float64:
		if math.IsNaN(v) {
			o.hasNaN = true
			return v
		}
		text, _ := value.AppendJSON(nil, v)
		return json.Number(text) // so that an untouched 1.0 stays 1.0
	case *value.Dict:
		return o.convertDict(v)
	}
	items, ok := value.Items(v)
	if !ok {
		return o.convert(report.PlainLeaf(v))
	}
	return each.Map(items, o.convert)
}

func (o *objects) convertDict(dict *value.Dict) map[string]any {
	if object, ok := o.converted[dict]; ok {
		return object
	}
	object, order := make(map[string]any, dict.Len()), make([]string, 0, dict.Len())
	for key, item := range dict.All() {
		if _, repeated := object[key]; !repeated { // 1 and "1" are one key in JSON
			order = append(order, key)
		}
		object[key] = o.convert(item)
	}
	o.converted[dict] = object
	o.note(object, order)
	return object
}

// appendJSON writes one of gojq's values as a record is written. Numbers that gojq computed keep its spelling.
func (o *objects) appendJSON(dst []byte, v any) []byte {
	switch v := v.(type) {
	case map[string]any:
		dst = append(dst, '{')
		for i, key := range o.keys(v) {
			dst = append(o.appendJSON(separate(dst, i), key), ':')
			dst = o.appendJSON(dst, v[key])
		}
		return append(dst, '}')
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			dst = o.appendJSON(separate(dst, i), item)
		}
		return append(dst, ']')
	case string:
		dst, _ = value.AppendJSON(dst, v) // it never fails on text
		return dst
	case float64:
		if o.hasNaN && math.IsNaN(v) {
			return append(dst, "NaN"...)
		}
	}
	text, _ := gojq.Marshal(v) // it never fails on gojq's own values
	return append(dst, text...)
}

func separate(dst []byte, position int) []byte {
	if position > 0 {
		return append(dst, ',')
	}
	return dst
}
