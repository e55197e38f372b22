package facts

import (
	"errors"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Since 2.19 a file holds its facts as JSON text under payloadKey. There a value that JSON lacks, or whose
// origin is known, is an object with a typeKey.
const (
	payloadKey   = "__payload__"
	typeKey      = "__ansible_type"
	dateType     = "AnsibleSerializableDate"
	dateTimeType = "AnsibleSerializableDateTime"
)

func encode(facts *value.Dict, isOld bool) ([]byte, error) {
	if isOld { // sorted, since the order of keys is what a template that loops over them writes
		return value.JSONStyle{Multiline: true, Indent: "    ", KeySeparator: ": ", SortKeys: true, ASCII: true}.Append(nil, facts)
	}
	style := value.JSONStyle{ItemSeparator: ", ", KeySeparator: ": ", ASCII: true}
	payload, err := style.Append(nil, value.MapLeaves(facts, typed))
	if err != nil {
		return nil, err
	}
	return style.Append(nil, value.DictOf(payloadKey, string(payload)))
}

func typed(leaf any) any {
	switch leaf := leaf.(type) {
	case value.Date:
		return value.DictOf("iso8601", leaf.ISO(), typeKey, dateType)
	case value.DateTime:
		return value.DictOf("iso8601", leaf.ISO(), "fold", 0, typeKey, dateTimeType)
	}
	return leaf
}

// decode reads a file of either format. All of it is data, whatever Ansible noted as trusted.
func decode(text string) (*value.Dict, error) {
	parsed, err := value.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	facts, isDict := untyped(parsed).(*value.Dict)
	switch {
	case !isDict:
		return nil, errors.New("want a JSON object of facts")
	case facts.Len() == 1 && facts.Has(payloadKey):
		return decode(value.Field[string](facts, payloadKey))
	}
	return facts, nil
}

// untyped replaces each typed object in v, which it changes, by its value.
func untyped(v any) any {
	switch v := v.(type) {
	case *value.List:
		v.Items = each.Map(v.Items, untyped)
	case *value.Dict:
		kind := value.Field[string](v, typeKey)
		if inner, isTagged := v.Get("value"); isTagged && kind != "" {
			return untyped(inner)
		}
		if iso := value.Field[string](v, "iso8601"); iso != "" && kind != "" {
			if moment, err := pyvalue.FromISO(iso); err == nil {
				return moment
			}
			return iso // a time alone, for which we have no type
		}
		for name, item := range v.All() {
			v.Set(name, untyped(item))
		}
	}
	return v
}
