package hostload

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// pathMark comes before each key of a path.
const pathMark = "\x00"

func (l *loader) readTOML(in *input) error {
	var decoded map[string]any
	metadata, err := toml.Decode(string(in.text), &decoded)
	if failure, ok := errors.AsType[toml.ParseError](err); ok {
		// The library quotes what it found, which may be a password with no quotes around it.
		cause, _, _ := strings.Cut(failure.Message, ` but found "`)
		return in.at(failure.Position.Line).Errorf("invalid TOML: %s", cause)
	}
	if err != nil {
		return in.at(0).Wrap(err)
	}
	if len(decoded) == 0 {
		return in.at(0).Errorf("the file holds no TOML tables")
	}
	converter := tomlConverter{file: in.name, order: map[string]int{}, paths: map[*value.Dict]string{}}
	for _, key := range metadata.Keys() {
		path := ""
		for _, part := range key {
			path += pathMark + part
			if converter.order[path] == 0 {
				converter.order[path] = len(converter.order) + 1
			}
		}
	}
	top := converter.table(decoded, "")
	in.keyLine = func(table *value.Dict, key string) int {
		return tomlLine(string(in.text), strings.Split(converter.paths[table]+pathMark+key, pathMark)[1:])
	}
	if plugin, _ := top.Get("plugin"); value.Truthy(plugin) {
		return in.atKey(top, "plugin").Errorf("a plugin's file must be YAML")
	}
	return l.readTree(in, top, tomlTree)
}

// tomlLine returns the line of a key, or 0. The library tells a position only in an error, so
// this decodes the key into something that refuses it.
func tomlLine(text string, path []string) int {
	var node toml.Primitive
	metadata, err := toml.Decode(text, &node)
	for i := 0; err == nil && i < len(path); i++ {
		var table map[string]toml.Primitive
		err = metadata.PrimitiveDecode(node, &table)
		node = table[path[i]]
	}
	failure, _ := errors.AsType[toml.ParseError](metadata.PrimitiveDecode(node, &refusal{}))
	return failure.Position.Line
}

type refusal struct{}

func (*refusal) UnmarshalTOML(any) error { return errors.ErrUnsupported }

// tomlConverter turns decoded TOML into values, with keys in the order that they were written.
type tomlConverter struct {
	file  string
	order map[string]int // of each key's path
	paths map[*value.Dict]string
}

func (c tomlConverter) table(table map[string]any, path string) *value.Dict {
	dict := value.NewDict(len(table))
	c.paths[dict] = path
	path += pathMark
	for _, key := range slices.SortedFunc(maps.Keys(table), func(a, b string) int {
		return cmp.Or(c.order[path+a]-c.order[path+b], strings.Compare(a, b))
	}) {
		dict.Set(key, c.value(table[key], path+key))
	}
	return dict
}

func (c tomlConverter) value(v any, path string) any {
	switch v := v.(type) {
	case map[string]any:
		return c.table(v, path)
	case []map[string]any:
		return c.value(value.ListOf(v).Items, path)
	case []any:
		return value.NewList(each.Map(v, func(item any) any { return c.value(item, path) })...)
	case string:
		return value.Trusted(v, c.file, 0)
	case int64:
		return int(v)
	case time.Time:
		return tomlTime(v)
	}
	return v
}

// tomlTime relies on the names that the library gives to the zones of local dates and times.
func tomlTime(t time.Time) any {
	naive := value.DateTime{Time: time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)}
	switch t.Location().String() {
	case "date-local":
		return value.Date{Time: naive.Time}
	case "datetime-local":
		return naive
	case "time-local":
		_, clock, _ := strings.Cut(naive.ISO(), "T")
		return clock
	}
	return value.DateTime{Time: t, Zoned: true}
}
