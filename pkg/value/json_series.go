package value

import "strings"

// JSONSeries reads JSON objects that are much alike, as the records of neighbouring hosts are.
// Where a member of a member has the same text as in the object before, the two share its value
// instead of parsing it again. The outer two levels of each result are its own.
type JSONSeries struct {
	last    map[string]*parsedObject // by the name of the outer member
	pending []entry
}

// parsedObject is a private copy of an object, with the text of each member.
type parsedObject struct {
	Dict
	texts, spare []string
}

// ParsePrefix is [ParseJSONPrefix] for the next of the series.
func (s *JSONSeries) ParsePrefix(text string) (v any, rest string, err error) {
	if s.last == nil {
		s.last = map[string]*parsedObject{}
	}
	p := jsonParser{text: text, series: s, pending: s.pending[:0]}
	v, err = p.value(0)
	s.pending = p.pending
	return v, text[p.at:], err
}

// member reads the value of a member of the outermost object.
func (s *JSONSeries) member(p *jsonParser, name string) (any, error) {
	const mostRemembered = 32
	last := s.last[name]
	if last == nil && len(s.last) < mostRemembered {
		last = &parsedObject{}
		s.last[name] = last
	}
	start := p.at
	if last != nil && p.accept('{') {
		if dict := last.readNext(p); dict != nil {
			return dict, nil
		}
		p.at, *last = start, parsedObject{}
	}
	return p.value(1)
}

// readNext reads the rest of a compact object and remembers it. For anything unusual, errors
// included, it returns nil and leaves the text to the ordinary parser.
func (o *parsedObject) readNext(p *jsonParser) *Dict {
	roomToGrow := min(len(o.entries)/2, 32)
	entries, texts := make([]entry, 0, len(o.entries)+roomToGrow), o.spare[:0]
	sameKeys := true
	for next := 0; len(entries) == 0 || p.accept(','); next++ {
		start := p.at
		e, ok := o.reuse(p, next)
		if !ok {
			if e, ok = p.nestedMember(); !ok {
				return nil
			}
			if next < len(o.entries) && e.id != o.entries[next].id {
				sameKeys, next = false, max(o.find(e.id), next-1)
			}
		}
		entries, texts = append(entries, e), append(texts, p.text[start:p.at])
	}
	if !p.accept('}') {
		return nil
	}
	// A few more members at the end, such as one host's own variables, are not worth a new index.
	if more := len(entries) - len(o.entries); !sameKeys || more < 0 || more > len(o.entries)/8 {
		o.Dict = *NewDict(len(entries))
		for _, e := range entries {
			o.put(e)
		}
		if len(o.entries) < len(entries) {
			return nil // a key is repeated
		}
	}
	known := copy(o.entries, entries)
	o.texts, o.spare = texts[:known], o.texts
	dict := &Dict{entries: entries[:known], shared: o.index}
	for _, e := range entries[known:] {
		dict.put(e)
	}
	return dict
}

// reuse passes over the text of the i-th member, if that is what comes next.
func (o *parsedObject) reuse(p *jsonParser, i int) (entry, bool) {
	if i >= len(o.texts) {
		return entry{}, false
	}
	after, same := strings.CutPrefix(p.text[p.at:], o.texts[i])
	if !same || after == "" || after[0] != ',' && after[0] != '}' {
		return entry{}, false
	}
	p.at += len(o.texts[i])
	return o.entries[i], true
}

func (p *jsonParser) nestedMember() (e entry, ok bool) {
	var err error
	if e.id, err = p.key(); err == nil {
		e.value, err = p.value(2)
	}
	return e, err == nil
}
