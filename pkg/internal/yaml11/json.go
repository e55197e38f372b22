package yaml11

import (
	"bytes"
	"errors"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// In JSON, Ansible writes an object with one of these keys where YAML has a tag.
const (
	VaultMarker  = "__ansible_vault"
	UnsafeMarker = "__ansible_unsafe"
)

// ParseJSON loads JSON as Ansible does: text is trusted, and markers stand for vault and unsafe values.
func ParseJSON(text []byte, file string, o Options) (any, error) {
	parsed, err := value.ParseJSON(string(text))
	if failure, ok := errors.AsType[*value.JSONError](err); ok {
		return nil, errorAt(file, failure.Line, "%w", err)
	}
	if err != nil || o.Data {
		return parsed, err
	}
	return trust(parsed, file), nil
}

// trust turns freshly parsed JSON into a definition, in place.
func trust(v any, file string) any {
	switch v := v.(type) {
	case string:
		if value.HoldsJinja(v) {
			return &value.Template{Source: v, File: file}
		}
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = trust(item, file)
		}
	case *value.Dict:
		for name, item := range v.All() {
			text, isText := item.(string)
			switch {
			case isText && name == UnsafeMarker:
				return value.Unsafe(text)
			case isText && name == VaultMarker:
				return value.Sealed(text)
			}
			v.Set(name, trust(item, file))
		}
	}
	return v
}

// meantAsJSON reports whether the JSON error is the one to show when text is neither JSON nor YAML.
func meantAsJSON(text []byte, file string) bool {
	rest, isObject := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	return isObject && (strings.HasSuffix(file, ".json") || bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`)))
}
