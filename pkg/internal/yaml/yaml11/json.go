package yaml11

import (
	"bytes"
	"errors"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// In JSON, Ansible writes an object with one of these keys where YAML has a tag.
const (
	VaultMarker  = "__ansible_vault"
	UnsafeMarker = "__ansible_unsafe"
)

// ParseJSON loads JSON as Ansible does: text is trusted, and markers stand for vault and unsafe values.
func ParseJSON(text []byte, file string, o Options) (any, error) {
	parsed, err := parseJSON(text, file, o)
	return parsed, explained(err, text, file)
}

func parseJSON(text []byte, file string, o Options) (any, error) {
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
		return value.Trusted(v, file, 0)
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = trust(item, file)
		}
	case *value.Dict:
		i := 0
		for name, item := range v.All() {
			text, isText := item.(string)
			switch {
			case isText && name == UnsafeMarker:
				return value.Unsafe(text)
			case isText && name == VaultMarker:
				return value.Sealed(text)
			}
			v.SetAt(i, trust(item, file))
			i++
		}
	}
	return v
}

// locateJSON finds lines by reading JSON as the YAML that it nearly always is too.
func (d *Document) locateJSON(text []byte) {
	if s, err := readStream(text, d.File); err == nil && len(s.documents) == 1 {
		d.locateIn(d.Value, s.documents[0].Content[0], s)
	}
}

func (d *Document) locateIn(v any, node *yaml.Node, s *stream) {
	switch v := v.(type) {
	case *value.Dict:
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			name, _ := s.text(node.Content[i])
			d.keys[v] = append(d.keys[v], keyAt{name, node.Content[i].Line})
			member, _ := v.Get(name)
			d.locateIn(member, node.Content[i+1], s)
		}
	case *value.List:
		for i := range min(len(v.Items), len(node.Content)) {
			d.items[v] = append(d.items[v], node.Content[i].Line)
			d.locateIn(v.Items[i], node.Content[i], s)
		}
	}
}

// meantAsJSON reports whether the JSON error is the one to show when text is neither JSON nor YAML.
func meantAsJSON(text []byte, file string) bool {
	rest, isObject := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	return isObject && (strings.HasSuffix(file, ".json") || bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`)))
}
