package value

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Dict is a Python dict: it keeps insertion order, and 1, 1.0 and true are one key.
//
// Get, Set, Delete and All deal in text keys; Lookup, Store, Remove and Pairs take any key.
// A nil *Dict reads as empty. Any number of goroutines may read a Dict that none is changing.
type Dict struct {
	entries []entry
	// shared has the positions of the first entries. It never changes, so copies need none of their own.
	shared map[string]int
	index  map[string]int // of the other entries; nil while a scan of them is faster
	// keys has every entry's key, or is nil while all are text. That is the usual case, so an entry has no room for one.
	keys []any
}

type entry struct {
	id    string // the key itself if it is text, else its keyID
	value any
}

const (
	scanLimit = 16
	// otherKeyMark is not UTF-8, which keeps the ids of other keys apart from text keys.
	otherKeyMark = "\xff\x00"
)

// NewDict returns an empty dict with room for size entries.
func NewDict(size int) *Dict {
	return &Dict{entries: make([]entry, 0, size)}
}

// DictOf returns a dict of alternating keys and values.
func DictOf(pairs ...any) *Dict {
	dict := NewDict(len(pairs) / 2)
	for pair := range slices.Chunk(pairs, 2) {
		dict.Store(pair[0], pair[1])
	}
	return dict
}

// Len returns the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// Get returns the value under a text key.
func (d *Dict) Get(name string) (any, bool) {
	if i := d.find(name); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Field returns the value under a text key, or the zero T if it is missing or of another type.
func Field[T any](d *Dict, name string) T {
	v, _ := d.Get(name)
	typed, _ := v.(T)
	return typed
}

// Has reports whether a text key is present.
func (d *Dict) Has(name string) bool {
	return d.find(name) >= 0
}

// Lookup returns the value under any key.
func (d *Dict) Lookup(key any) (any, bool) {
	return d.Get(keyID(key))
}

// Set puts v under a text key. A key that is already present keeps its position.
func (d *Dict) Set(name string, v any) {
	d.put(entry{id: name, value: v})
}

// Store is Set for any key. The caller checks that the key is Hashable.
func (d *Dict) Store(key, v any) {
	id, before := keyID(key), d.Len()
	d.Set(id, v)
	if isTextKey(key) || d.Len() == before {
		return
	}
	for _, e := range d.entries[len(d.keys):] {
		d.keys = append(d.keys, e.id)
	}
	d.keys[before] = key
}

func isTextKey(key any) bool {
	_, isText := key.(string)
	return isText
}

// Update stores every entry of other.
func (d *Dict) Update(other *Dict) {
	for i := range other.Len() {
		if e := other.entries[i]; other.keys == nil {
			d.put(e)
		} else {
			d.Store(other.At(i))
		}
	}
}

// Delete removes a text key, if it is present.
func (d *Dict) Delete(name string) {
	i := d.find(name)
	if i < 0 {
		return
	}
	d.entries = slices.Delete(d.entries, i, i+1)
	if d.keys != nil {
		d.keys = slices.Delete(d.keys, i, i+1)
	}
	if i < len(d.shared) {
		d.shared = nil
		d.reindex()
	} else if d.index != nil {
		delete(d.index, name)
		d.indexFrom(i)
	}
}

// Remove is Delete for any key.
func (d *Dict) Remove(key any) {
	d.Delete(keyID(key))
}

// Filter returns a new dict of the entries, named as by All, for which keep holds.
func (d *Dict) Filter(keep func(name string, v any) bool) *Dict {
	kept := d.Clone()
	kept.entries = slices.DeleteFunc(kept.entries, func(e entry) bool { return !keep(d.nameOf(e), e.value) })
	if kept.Len() < d.Len() {
		kept.shared, kept.index = nil, nil
		if kept.Len() > scanLimit {
			kept.reindex()
		}
		kept.keys = slices.DeleteFunc(kept.keys, func(key any) bool { return !kept.Has(keyID(key)) })
	}
	return kept
}

// Clone returns a shallow copy, which is never nil.
func (d *Dict) Clone() *Dict {
	if d == nil {
		return &Dict{}
	}
	clone := &Dict{entries: slices.Clone(d.entries), shared: d.shared, index: maps.Clone(d.index), keys: slices.Clone(d.keys)}
	if clone.shared == nil {
		clone.shared, clone.index = clone.index, nil // so that copies of the copy cost no index
	}
	return clone
}

// At returns the entry at a position.
func (d *Dict) At(i int) (key, v any) {
	if d.keys != nil {
		return d.keys[i], d.entries[i].value
	}
	return d.entries[i].id, d.entries[i].value
}

// ValueAt returns the value at a position.
func (d *Dict) ValueAt(i int) any {
	return d.entries[i].value
}

// SetAt replaces the value at a position.
func (d *Dict) SetAt(i int, v any) {
	d.entries[i].value = v
}

// All iterates in order. A key that is not text appears as the name that JSON would give it.
func (d *Dict) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for i := 0; i < d.Len(); i++ {
			if !yield(d.nameOf(d.entries[i]), d.entries[i].value) {
				return
			}
		}
	}
}

// Pairs iterates in order, with keys of their own types.
func (d *Dict) Pairs() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for i := 0; i < d.Len(); i++ {
			if !yield(d.At(i)) {
				return
			}
		}
	}
}

// Names returns the keys as All names them.
func (d *Dict) Names() []string {
	names := make([]string, 0, d.Len())
	for name := range d.All() {
		names = append(names, name)
	}
	return names
}

// HasOnlyTextKeys reports whether JSON can carry every key as it is.
func (d *Dict) HasOnlyTextKeys() bool {
	return d == nil || !slices.ContainsFunc(d.keys, func(key any) bool { return !isTextKey(key) })
}

func (d *Dict) find(id string) int {
	if d == nil {
		return -1
	}
	if d.shared != nil {
		if i, ok := d.shared[id]; ok {
			return i
		}
	}
	if d.index != nil {
		if i, ok := d.index[id]; ok {
			return i
		}
		return -1
	}
	for i := len(d.shared); i < len(d.entries); i++ {
		if d.entries[i].id == id {
			return i
		}
	}
	return -1
}

func (d *Dict) put(e entry) {
	if i := d.find(e.id); i >= 0 {
		d.entries[i].value = e.value
		return
	}
	d.entries = append(d.entries, e)
	if d.keys != nil {
		d.keys = append(d.keys, e.id)
	}
	switch {
	case d.index != nil:
		d.index[e.id] = len(d.entries) - 1
	case len(d.entries)-len(d.shared) > scanLimit:
		d.reindex()
	}
}

func (d *Dict) reindex() {
	d.index = make(map[string]int, cap(d.entries)-len(d.shared))
	d.indexFrom(len(d.shared))
}

func (d *Dict) indexFrom(first int) {
	for i := first; i < len(d.entries); i++ {
		d.index[d.entries[i].id] = i
	}
}

func (d *Dict) keyOf(e entry) any {
	key, _ := d.At(d.find(e.id))
	return key
}

func (d *Dict) nameOf(e entry) string {
	if d.keys == nil {
		return e.id
	}
	return keyName(d.keyOf(e))
}

// Hashable reports whether Python accepts v as a dict key.
func Hashable(v any) bool {
	switch v := v.(type) {
	case *List, *Dict:
		return false
	case Tuple:
		return !slices.ContainsFunc(v, func(item any) bool { return !Hashable(item) })
	}
	return true
}

// keyID is the same text for exactly those keys that Python finds equal.
func keyID(key any) string {
	switch key := key.(type) {
	case string:
		return key
	case Unsafe:
		return string(key)
	case bool:
		return keyID(boolToInt(key))
	case float64:
		if key == math.Trunc(key) && !math.IsInf(key, 0) {
			whole, _ := big.NewFloat(key).Int(nil)
			return keyID(whole)
		}
	case Tuple:
		ids := make([]string, len(key))
		for i, item := range key {
			ids[i] = strconv.Quote(keyID(item))
		}
		return otherKeyMark + "(" + strings.Join(ids, ",")
	}
	return otherKeyMark + Repr(key)
}
