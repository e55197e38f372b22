package yaml11

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	maxDepth = 500
	// maxRepeated bounds the values that aliases repeat. Long text counts once per textWeight bytes.
	maxRepeated = 5_000_000
	textWeight  = 32
)

// builder turns the nodes of one document into values. An alias shares its anchor's value.
type builder struct {
	document *Document
	stream   *stream
	options  Options

	anchors  map[string]*anchor
	unsafe   bool // inside a node tagged !unsafe
	depth    int
	deepest  int
	size     int // of all that was built, with aliases expanded
	repeated int // the part of size that aliases gave
}

type anchor struct {
	value        any
	size, height int
	finished     bool
}

func newBuilder(document *Document, s *stream, o Options) *builder {
	if o.Scalar == nil {
		o.Scalar = Scalar
	}
	return &builder{document: document, stream: s, options: o, anchors: map[string]*anchor{}}
}

func (b *builder) errorf(node *yaml.Node, format string, args ...any) error {
	return errorAt(b.document.File, node.Line, format, args...)
}

func (b *builder) build(node *yaml.Node) (any, error) {
	switch {
	case node.Kind == yaml.AliasNode:
		return b.alias(node)
	case node.Anchor == "":
		return b.content(node)
	case b.anchors[node.Anchor] != nil:
		return nil, b.errorf(node, "the anchor &%s is defined twice", node.Anchor)
	}
	defined := &anchor{}
	b.anchors[node.Anchor] = defined
	size, deepest := b.size, b.deepest
	b.deepest = b.depth
	v, err := b.content(node)
	*defined = anchor{value: v, size: b.size - size, height: b.deepest - b.depth, finished: true}
	b.deepest = max(b.deepest, deepest)
	return v, err
}

func (b *builder) alias(node *yaml.Node) (any, error) {
	defined := b.anchors[node.Value]
	if defined == nil || !defined.finished {
		return nil, b.errorf(node, "the alias *%s does not follow a finished value with that anchor", node.Value)
	}
	b.size += defined.size
	b.repeated += defined.size
	if b.repeated > maxRepeated {
		return nil, b.errorf(node, "aliases repeat more than the limit of %d values", maxRepeated)
	}
	return defined.value, b.reach(b.depth+defined.height, node)
}

func (b *builder) reach(depth int, node *yaml.Node) error {
	b.deepest = max(b.deepest, depth)
	if depth > maxDepth {
		return b.errorf(node, "values are nested deeper than the limit of %d levels", maxDepth)
	}
	return nil
}

func (b *builder) content(node *yaml.Node) (any, error) {
	b.size += 1 + len(node.Value)/textWeight
	tag := explicitTag(node)
	if tag == unsafeTag {
		defer func(outer bool) { b.unsafe = outer }(b.unsafe)
		b.unsafe = true
	}
	if node.Kind == yaml.ScalarNode {
		return b.scalar(node, tag)
	}
	b.depth++
	defer func() { b.depth-- }()
	if err := b.reach(b.depth, node); err != nil {
		return nil, err
	}
	untagged := tag == "" || tag == unsafeTag
	switch isMapping := node.Kind == yaml.MappingNode; {
	case isMapping && (untagged || tag == "!!map" || tag == "!!python/dict"):
		return b.mapping(node)
	case isMapping && tag == "!!set":
		return b.set(node)
	case !isMapping && (untagged || tag == "!!seq"):
		return b.sequence(node)
	case !isMapping && (tag == "!!omap" || tag == "!!pairs"):
		return b.pairs(node)
	}
	return nil, b.errorf(node, "%w", errTag)
}

func explicitTag(node *yaml.Node) string {
	if node.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return node.Tag
}

func (b *builder) scalar(node *yaml.Node, tag string) (any, error) {
	text, err := b.stream.text(node)
	var v any = text
	switch {
	case err != nil:
	case node.Style == 0 || tag == unsafeTag:
		v, err = b.options.Scalar(text)
	case tag != "":
		v, err = taggedScalar(tag, text)
	}
	if err != nil {
		return nil, b.errorf(node, "%w", err)
	}
	switch text, isText := v.(string); {
	case !isText || b.options.Data:
		return v, nil
	case b.unsafe:
		return value.Unsafe(text), nil
	case value.HoldsJinja(text):
		return &value.Template{Source: text, File: b.document.File, Line: node.Line}, nil
	}
	return v, nil
}

func (b *builder) sequence(node *yaml.Node) (*value.List, error) {
	items, err := each.Try(node.Content, b.build)
	if err != nil {
		return nil, err
	}
	list := value.NewList(items...)
	if b.document.items != nil {
		b.document.items[list] = each.Map(node.Content, func(child *yaml.Node) int { return child.Line })
	}
	return list, nil
}

func (b *builder) mapping(node *yaml.Node) (*value.Dict, error) {
	dict := value.NewDict(len(node.Content) / 2)
	keys := make([]keyAt, 0, len(node.Content)/2)
	var merged []*value.Dict // the later ones win
	for pair := range slices.Chunk(node.Content, 2) {
		if isMergeKey(pair[0]) {
			sources, err := b.mergeSources(pair[1])
			if err != nil {
				return nil, err
			}
			merged = append(merged, sources...)
			continue
		}
		key, err := b.entry(dict, pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		keys = append(keys, keyAt{value.Str(key), pair[0].Line})
	}
	if merged != nil {
		whole, inherited := &value.Dict{}, []keyAt(nil)
		for _, source := range merged {
			whole.Update(source)
			inherited = append(inherited, b.document.keys[source]...)
		}
		whole.Update(dict)
		dict, keys = whole, append(inherited, keys...)
	}
	if b.document.keys != nil {
		b.document.keys[dict] = keys
	}
	return dict, nil
}

func isMergeKey(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.Style == 0 && node.Value == "<<" || explicitTag(node) == "!!merge")
}

func (b *builder) mergeSources(node *yaml.Node) ([]*value.Dict, error) {
	v, err := b.build(node)
	if err != nil {
		return nil, err
	}
	items := pyvalue.Spread(v)
	var sources []*value.Dict
	for _, item := range slices.Backward(items) {
		source, ok := item.(*value.Dict)
		if !ok {
			return nil, b.errorf(node, "<< takes a mapping or a list of mappings")
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// entry adds one pair to dict, and returns its key.
func (b *builder) entry(dict *value.Dict, keyNode, valueNode *yaml.Node) (any, error) {
	key, err := b.key(keyNode)
	if err != nil {
		return nil, err
	}
	v, err := b.build(valueNode)
	if err != nil {
		return nil, err
	}
	before := dict.Len()
	dict.Store(key, v)
	switch {
	case dict.Len() > before || b.options.RepeatedKeys == "ignore":
	case b.options.RepeatedKeys == "error":
		return nil, b.errorf(keyNode, "the key %q is repeated, which duplicate_dict_key forbids", value.Str(key))
	case b.options.Log != nil:
		place := diag.Place{File: b.document.File, Line: keyNode.Line}
		b.options.Log.Warn(fmt.Sprintf("%s: the key %q is repeated, and only its last value counts", place, value.Str(key)))
	}
	return key, nil
}

func (b *builder) key(node *yaml.Node) (any, error) {
	if node.Style == 0 && node.Value == "=" {
		return node.Value, nil
	}
	if strings.HasPrefix(node.Value, "\ufeff") && node.Style == 0 {
		return nil, diag.WithHint(b.errorf(node, "invalid YAML: a byte order mark in the middle of the file"), "if files were joined, save each without one")
	}
	key, err := b.build(node)
	switch key.(type) {
	case *value.Template, value.Unsafe:
		return value.Str(key), err
	case *value.Dict, *value.List, value.Sealed:
		if err == nil {
			return nil, diag.WithHint(b.errorf(node, "invalid YAML: a key must be a single plain value"), quoteHint)
		}
	}
	return key, err
}

// set gives the members of a !!set as a list, which is how Ansible shows one.
func (b *builder) set(node *yaml.Node) (any, error) {
	dict, err := b.mapping(node)
	return value.NewList(pyvalue.Keys(dict)...), err
}

func (b *builder) pairs(node *yaml.Node) (any, error) {
	list, err := b.sequence(node)
	if err != nil {
		return nil, err
	}
	for i, item := range list.Items {
		dict, _ := item.(*value.Dict)
		if dict.Len() != 1 {
			return nil, b.errorf(node.Content[i], "each item of %s must be a mapping with one key", node.Tag)
		}
		key, v := dict.At(0)
		list.Items[i] = value.Tuple{key, v}
	}
	return list, nil
}
