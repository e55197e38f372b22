package yamlout

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// role is the place of a node in its parent.
type role int

const (
	asItem     role = iota
	asValue         // in a mapping, after the colon or a question mark
	asShortKey      // before the colon, on one line
)

const maxShortKey = 128 // bytes

// anchors names the containers that occur more than once, in the order in which they recur.
type anchors struct {
	names   map[any]string // "" for a container seen once
	written map[any]bool
	count   int
}

// identity returns nil for a value that is never written as an alias.
func identity(v any) any {
	switch v := v.(type) {
	case *value.List, *value.Dict:
		return v
	case value.Tuple:
		if len(v) > 0 {
			return [2]any{&v[0], len(v)}
		}
	}
	return nil
}

func (a *anchors) find(v any, sortKeys bool, depth int) {
	id := identity(v)
	name, seen := a.names[id]
	switch lazy, isLazy := v.(Lazy); {
	case isLazy:
		v = lazy()
	case id == nil || depth > maxDepth || name != "":
		return
	case seen:
		a.count++
		a.names[id] = fmt.Sprintf("id%03d", a.count)
		return
	default:
		a.names[id] = ""
	}
	for _, child := range children(v, sortKeys) {
		a.find(child, sortKeys, depth+1)
	}
}

// children returns the items of a list or tuple, or a dict's keys and values in turn.
func children(container any, sortKeys bool) []any {
	dict, ok := container.(*value.Dict)
	if !ok {
		return pyvalue.AsList(container)
	}
	pairs := pyvalue.Entries(dict, func(key, v any) [2]any { return [2]any{key, v} })
	if sortKeys && (dict.HasOnlyTextKeys() || areComparable(pyvalue.Keys(dict))) {
		slices.SortFunc(pairs, func(a, b [2]any) int { return compareKeys(a[0], b[0]) })
	}
	return each.Concat(pairs, func(pair [2]any) []any { return pair[:] })
}

// areComparable reports whether Python can sort keys: if they are all numbers, or all of one type.
func areComparable(keys []any) bool {
	return !slices.ContainsFunc(keys, func(key any) bool {
		if number(key) != nil || number(keys[0]) != nil {
			return number(key) == nil || number(keys[0]) == nil
		}
		return value.TypeName(key) != value.TypeName(keys[0])
	})
}

func compareKeys(a, b any) int {
	if x := number(a); x != nil {
		return x.Cmp(number(b))
	}
	return strings.Compare(value.Str(a), value.Str(b))
}

func number(v any) *big.Float {
	switch v := v.(type) {
	case bool:
		if v {
			return number(1)
		}
		return number(0)
	case int, float64, *big.Int:
		n, _ := new(big.Float).SetPrec(256).SetString(value.Repr(v)) // nil for NaN
		return n
	}
	return nil
}

func (w *writer) node(v any, as role) {
	w.flushIfFull()
	if lazy, isLazy := v.(Lazy); isLazy && w.err == nil {
		v = lazy()
	}
	switch {
	case w.err != nil:
	case w.depth > maxDepth:
		w.fail("the value is nested more than %d deep, or contains itself", maxDepth)
	case w.MaxSize > 0 && len(w.out) > w.MaxSize:
		w.fail("the YAML would pass the limit of %d bytes", w.MaxSize)
	case !pyvalue.IsContainer(v):
		w.scalar(w.scalarOf(v), as)
	case !w.alias(v):
		w.container(v, as)
	}
}

// alias writes the anchor of a container that recurs, and reports whether that stands for all of it.
func (w *writer) alias(v any) bool {
	id := identity(v)
	name := w.anchors.names[id]
	switch {
	case name == "":
		return false
	case w.anchors.written[id]:
		w.token("*" + name)
		return true
	}
	w.anchors.written[id] = true
	w.token("&" + name)
	return false
}

func (w *writer) container(v any, as role) {
	_, isDict := v.(*value.Dict)
	nodes := children(v, w.SortKeys)
	margin, inFlow := w.margin, w.inFlow
	w.depth++
	w.inFlow = inFlow || w.Canonical || len(nodes) == 0 || w.Flow == FlowAlways ||
		w.Flow == FlowLeaves && w.Style == Plain && !slices.ContainsFunc(nodes, w.needsBlock)
	switch {
	case w.inFlow:
		w.margin = max(margin, 0) + w.Indent
	case margin == noMargin:
		w.margin = 0
	case isDict || as == asItem || w.inIndent: // a list under a key is not indented
		w.margin += w.Indent
	}
	switch {
	case w.inFlow && isDict:
		w.flow("!!map", "{}", slices.Collect(slices.Chunk(nodes, 2)), margin)
	case w.inFlow:
		w.flow("!!seq", "[]", slices.Collect(slices.Chunk(nodes, 1)), margin)
	case isDict:
		w.blockMapping(nodes)
	default:
		for _, item := range nodes {
			w.entryMark("-")
			w.node(item, asItem)
		}
	}
	w.depth--
	w.margin, w.inFlow = margin, inFlow
}

func (w *writer) needsBlock(v any) bool {
	switch w.replaced(v).(type) {
	case value.Bytes, value.Sealed:
		return true
	}
	return pyvalue.IsContainer(v)
}

func (w *writer) blockMapping(pairs []any) {
	for pair := range slices.Chunk(pairs, 2) {
		if w.isShortKey(pair[0]) {
			w.startLine()
			w.node(pair[0], asShortKey)
			w.attach(":")
		} else {
			w.entryMark("?")
			w.node(pair[0], asValue)
			w.entryMark(":")
		}
		w.node(pair[1], asValue)
	}
}

// flow writes entries, each an item or else a key and a value, between brackets.
func (w *writer) flow(tag, brackets string, entries [][]any, outerMargin int) {
	if w.Canonical {
		w.token(tag)
	}
	w.token(brackets[:1])
	w.afterSpace = true
	for i, entry := range entries {
		if i > 0 {
			w.attach(",")
		}
		w.foldIfFull()
		if len(entry) == 2 {
			w.flowKey(entry[0])
		}
		w.node(entry[len(entry)-1], asValue)
	}
	if w.Canonical && len(entries) > 0 {
		w.attach(",")
		w.margin = outerMargin
		w.startLine()
	}
	w.attach(brackets[1:])
}

func (w *writer) flowKey(key any) {
	if !w.Canonical && w.isShortKey(key) {
		w.node(key, asShortKey)
		w.attach(":")
		return
	}
	w.token("?")
	w.node(key, asValue)
	w.foldIfFull()
	w.token(":")
}

func (w *writer) foldIfFull() {
	if w.Canonical || w.column > w.Width {
		w.startLine()
	}
}

func (w *writer) isShortKey(key any) bool {
	if items, ok := value.Items(key); ok {
		return len(items) == 0
	}
	text := w.scalarOf(key).text
	return len(text) <= maxShortKey && !strings.ContainsFunc(text, isBreak)
}
