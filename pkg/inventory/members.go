package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	// maxRemembered bounds an objectWriter's memory when nearly every host has other groups.
	maxRemembered = 100_000
	// fewVars is how many of a host's own variables are worth placing one by one.
	fewVars = 32
)

// member is one variable as JSON, with its name. Its text is empty if it is left out.
type member struct {
	name string
	text []byte
}

type encoded struct {
	definition any
	text       []byte
}

// objectWriter writes the variables of one host after another. Nearly all of them come from
// groups, so it encodes each shared dict once and copies the bytes.
type objectWriter struct {
	encode func(name string, definition any) ([]byte, error)
	sorted bool

	remembered      map[*value.Dict][]member
	rememberedCount int
	latest          map[string]encoded // for each name, since other shared dicts mostly hold the same values
	scratch         []member
}

func newObjectWriter(encode func(string, any) ([]byte, error), sorted bool) *objectWriter {
	return &objectWriter{encode: encode, sorted: sorted, remembered: map[*value.Dict][]member{}, latest: map[string]encoded{}}
}

// append adds start and the members with commas between them. With no members it adds nothing.
func (w *objectWriter) append(dst []byte, start string, shared, own *value.Dict) (_ []byte, wrote bool, err error) {
	members, err := w.merge(shared, own)
	for _, m := range members {
		if len(m.text) > 0 {
			dst = append(append(dst, start...), m.text...)
			start, wrote = ",", true
		}
	}
	return dst, wrote, err
}

func (w *objectWriter) merge(shared, own *value.Dict) ([]member, error) {
	if own.Len() > fewVars || !own.HasOnlyTextKeys() {
		return w.membersOf(hostdb.Combine(shared, own, false))
	}
	inherited, err := w.sharedMembers(shared)
	if err != nil {
		return nil, err
	}
	added, err := w.membersOf(own)
	merged := w.scratch[:0]
	merged = append(merged, inherited...)
	for _, m := range added {
		if i, found := w.position(merged, shared, m.name); found {
			merged[i] = m
		} else {
			merged = slices.Insert(merged, i, m)
		}
	}
	w.scratch = merged
	return merged, err
}

func (w *objectWriter) position(members []member, shared *value.Dict, name string) (i int, found bool) {
	switch {
	case w.sorted:
		return slices.BinarySearchFunc(members, name, func(m member, name string) int { return strings.Compare(m.name, name) })
	case shared.Has(name):
		return slices.IndexFunc(members, func(m member) bool { return m.name == name }), true
	}
	return len(members), false
}

func (w *objectWriter) sharedMembers(shared *value.Dict) ([]member, error) {
	if members, known := w.remembered[shared]; known {
		return members, nil
	}
	members, err := w.membersOf(shared)
	if w.rememberedCount += len(members); w.rememberedCount > maxRemembered {
		clear(w.remembered)
		w.rememberedCount = len(members)
	}
	w.remembered[shared] = members
	return members, err
}

func (w *objectWriter) membersOf(vars *value.Dict) ([]member, error) {
	members := make([]member, 0, vars.Len())
	for name, definition := range vars.All() {
		last, known := w.latest[name]
		if (!known || !identical(last.definition, definition)) && !isMagic(name) {
			text, err := w.encode(name, definition)
			if err != nil {
				return nil, fmt.Errorf("variable %s: %w", name, err)
			}
			last = encoded{definition, text}
			w.latest[name] = last
		}
		members = append(members, member{name, last.text})
	}
	if w.sorted {
		slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	}
	return members, nil
}

// identical is a quick test, which may miss values that are equal.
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
