package record

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Options are the settings that belong to one connection type or become method, under the names that its plugin
// gives them. In JSON they are an object. Unlike a map, they can be compared and never change.
type Options struct {
	object string // as JSON; empty if there are none
}

// Dict returns a copy of the options. It is nil if there are none.
func (o Options) Dict() *value.Dict {
	if o.object == "" {
		return nil
	}
	parsed, _ := value.ParseJSON(o.object) // we wrote it
	dict, _ := parsed.(*value.Dict)
	return dict
}

// With returns the options with one set to v, or left out if v is nil. It fails if v has no form in JSON.
func (o Options) With(name string, v any) (Options, error) {
	dict := o.Dict().Clone()
	if v == nil {
		dict.Delete(name)
	} else {
		dict.Set(name, v)
	}
	return optionsOf(dict)
}

func optionsOf(dict *value.Dict) (Options, error) {
	if dict.Len() == 0 {
		return Options{}, nil
	}
	object, err := value.AppendJSON(nil, dict)
	if err != nil {
		return Options{}, err
	}
	return Options{string(object)}, nil
}

func (o Options) or(lower Options) Options {
	if o.object == "" || lower.object == "" || o == lower {
		return Options{max(o.object, lower.object)}
	}
	both := lower.Dict()
	both.Update(o.Dict())
	merged, _ := optionsOf(both) // both came from JSON
	return merged
}

// MarshalJSON writes an object.
func (o Options) MarshalJSON() ([]byte, error) {
	return []byte(cmp.Or(o.object, "{}")), nil
}

// UnmarshalJSON reads an object.
func (o *Options) UnmarshalJSON(data []byte) (err error) {
	var dict value.Dict
	if err := dict.UnmarshalJSON(data); err != nil {
		return err
	}
	*o, err = optionsOf(&dict)
	return err
}
