package inventory

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// maxRemembered bounds an objectWriter's memory, in bytes, when nearly every host has other groups.
	maxRemembered = 8 << 20
	// maxComparisons bounds the search for the places of a host's own variables among the shared ones.
	maxComparisons = 1 << 16
	chunkSize      = 64 << 10
)

// encoder appends one variable as a comma and a JSON member, or nothing if it is left out.
type encoder func(dst []byte, name string, definition any) ([]byte, error)

// members is the variables of a dict, encoded one after another.
type members struct {
	text   []byte
	names  []string
	starts []int // in text, of each name and then of the end
}

// splice puts one of a host's own variables in the place of the shared members [from:to].
type splice struct {
	from, to   int
	name       string
	definition any
}

type encoded struct {
	definition any
	text       []byte
}

// objectWriter writes the variables of one host after another. Nearly all of them come from
// groups, so it encodes each shared dict once and copies the bytes.
type objectWriter struct {
	encode encoder
	sorted bool

	remembered     map[*value.Dict]*members
	rememberedSize int
	latest         map[string]*encoded // for each name, since other shared dicts mostly hold the same values
	splices        []splice
	scratch        []byte
}

func newObjectWriter(encode encoder, sorted bool) *objectWriter {
	return &objectWriter{encode: encode, sorted: sorted, remembered: map[*value.Dict]*members{}, latest: map[string]*encoded{}}
}

// append adds an opening brace and the members, and reports whether there were any.
func (w *objectWriter) append(dst []byte, shared, own *value.Dict) (_ []byte, hasMembers bool, err error) {
	var inherited *members
	if own.Len()*shared.Len() > maxComparisons || !own.HasOnlyTextKeys() {
		inherited, err = w.membersOf(hostdb.Combine(shared, own, false))
		own = nil
	} else {
		inherited, err = w.sharedMembers(shared)
	}
	if err != nil {
		return nil, false, err
	}
	brace, next := len(dst), 0
	for _, s := range w.splicesOf(inherited, shared, own) {
		dst = append(dst, inherited.text[inherited.starts[next]:inherited.starts[s.from]]...)
		if dst, err = w.appendMember(dst, s.name, s.definition); err != nil {
			return nil, false, err
		}
		next = s.to
	}
	if dst = append(dst, inherited.text[inherited.starts[next]:]...); len(dst) == brace {
		return append(dst, '{'), false, nil
	}
	dst[brace] = '{' // in place of the first comma
	return dst, true, nil
}

// splicesOf returns the places of own's variables, in the order that they are written.
func (w *objectWriter) splicesOf(inherited *members, shared, own *value.Dict) []splice {
	w.splices = w.splices[:0]
	for name, definition := range own.All() {
		at, replaces := len(inherited.names), false
		if w.sorted {
			at, replaces = slices.BinarySearch(inherited.names, name)
		} else if replaces = shared.Has(name); replaces {
			at = slices.Index(inherited.names, name)
		}
		s := splice{at, at, name, definition}
		if replaces {
			s.to++
		}
		w.splices = append(w.splices, s)
	}
	slices.SortStableFunc(w.splices, func(a, b splice) int {
		if w.sorted {
			return strings.Compare(a.name, b.name)
		}
		return a.from - b.from
	})
	return w.splices
}

func (w *objectWriter) appendMember(dst []byte, name string, definition any) ([]byte, error) {
	if isMagic(name) {
		return dst, nil
	}
	dst, err := w.encode(dst, name, definition)
	if err != nil {
		return nil, fmt.Errorf("variable %s: %w", name, err)
	}
	return dst, nil
}

func (w *objectWriter) sharedMembers(shared *value.Dict) (*members, error) {
	if m := w.remembered[shared]; m != nil {
		return m, nil
	}
	m, err := w.membersOf(shared)
	if err != nil {
		return nil, err
	}
	const perName = 100 // bytes, with the name's entry in the shared dict
	if w.rememberedSize > maxRemembered {
		clear(w.remembered)
		w.rememberedSize = 0
	}
	w.rememberedSize += len(m.text) + perName*len(m.names)
	w.remembered[shared] = m
	return m, nil
}

func (w *objectWriter) membersOf(vars *value.Dict) (_ *members, err error) {
	names, order := vars.Names(), make([]int, vars.Len())
	for i := range order {
		order[i] = i
	}
	if w.sorted {
		slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(names[a], names[b]) })
	}
	m := &members{names: make([]string, 0, len(names)), starts: make([]int, 1, len(names)+1)}
	w.scratch = w.scratch[:0]
	for _, i := range order {
		name, definition := names[i], vars.ValueAt(i)
		last := w.latest[name]
		if last == nil {
			last = &encoded{}
			w.latest[name] = last
		}
		if !identical(last.definition, definition) {
			if last.text, err = w.appendMember(last.text[:0], name, definition); err != nil {
				return nil, err
			}
			last.definition = definition
		}
		w.scratch = append(w.scratch, last.text...)
		m.names, m.starts = append(m.names, name), append(m.starts, len(w.scratch))
	}
	m.text = slices.Clone(w.scratch)
	return m, nil
}

// writeEach writes what add appends for each host, in large chunks.
func writeEach(w io.Writer, hosts []*hostdb.Host, add func([]byte, *hostdb.Host) ([]byte, error)) (err error) {
	var chunk []byte
	for _, host := range hosts {
		if chunk, err = add(chunk, host); err != nil {
			return err
		}
		if len(chunk) >= chunkSize {
			if _, err := w.Write(chunk); err != nil {
				return err
			}
			chunk = chunk[:0]
		}
	}
	_, err = w.Write(chunk)
	return err
}

// identical compares containers by address, so it is quick but may miss values that are equal.
func identical(a, b any) bool {
	switch a.(type) {
	case string, int, bool, *value.Template, *value.List, *value.Dict:
		return a == b
	}
	return false
}

// appendText appends text as a JSON string, which can't fail.
func appendText(dst []byte, text string) []byte {
	dst, _ = value.AppendJSON(dst, text)
	return dst
}

// replaceUnsafe returns v itself unless it holds Unsafe text, so that what was shared stays so.
func replaceUnsafe(v any, replace func(text string) any) any {
	if !value.AnyLeaf(v, func(leaf any) bool { _, isUnsafe := leaf.(value.Unsafe); return isUnsafe }) {
		return v
	}
	return value.MapLeaves(v, func(leaf any) any {
		if text, isUnsafe := leaf.(value.Unsafe); isUnsafe {
			return replace(string(text))
		}
		return leaf
	})
}

func unmarked(v any) any {
	return replaceUnsafe(v, func(text string) any { return text })
}
