package inventory

import (
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostload"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// All returns a record for each host within the limit, as packages vars and play read them.
// If a host's files do not parse, the sequence is that error alone.
func (inv *Inventory) All() iter.Seq2[*record.Record, error] {
	return inv.sequence(true)
}

// ForPlays is [Inventory.All] for play.Load alone. A host whose files do not parse gets a record without variables,
// and is an error only for a play that runs on it. So a vault of other hosts needs no password.
func (inv *Inventory) ForPlays() iter.Seq2[*record.Record, error] {
	return inv.sequence(false)
}

func (inv *Inventory) sequence(mustParse bool) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		records, err := inv.records(mustParse)
		if err != nil {
			yield(nil, err)
			return
		}
		records(func(r *record.Record) bool { return yield(r, nil) })
	}
}

// Records returns a record for each host within the limit.
//
// Deprecated: use [Inventory.All], whose sequence the other packages take.
func (inv *Inventory) Records() (iter.Seq[*record.Record], error) {
	return inv.records(true)
}

func (inv *Inventory) records(mustParse bool) (iter.Seq[*record.Record], error) {
	hosts, field, err := inv.prepareRecords(mustParse)
	if err != nil {
		return nil, err
	}
	return func(yield func(*record.Record) bool) {
		var vars, templates keySharer
		for _, host := range hosts {
			r, err := inv.record(host, field)
			if err != nil {
				r = &record.Record{Host: host.Name, Source: field}
				source.Unread.Put(r, true)
			}
			r.Vars, r.Templates = vars.share(r.Vars), templates.share(r.Templates)
			if !yield(r) {
				return
			}
		}
	}, nil
}

// keySharer lets neighbouring hosts, which mostly have the same names, share one index of them.
type keySharer struct {
	model *value.Dict
}

func (k *keySharer) share(dict *value.Dict) *value.Dict {
	if dict == nil {
		return nil
	}
	if !slices.Equal(dict.Names(), k.model.Names()) {
		k.model = dict.Clone()
	}
	shared := k.model.Clone()
	for i := range dict.Len() {
		shared.SetAt(i, dict.ValueAt(i))
	}
	return shared
}

// GroupRecord returns one record with what any member of a group would inherit.
// Its host is the group's name.
func (inv *Inventory) GroupRecord(name string) (*record.Record, error) {
	member, err := inv.db.Member(name)
	if err != nil {
		return nil, err
	}
	field := inv.db.Source()
	source.Group.Set(field, name)
	return inv.record(member, field)
}

func (inv *Inventory) prepareRecords(mustParse bool) (hosts []*hostdb.Host, field *value.Dict, err error) {
	if inv.options.Export {
		return nil, nil, errors.New("records can't leave variables on their groups")
	}
	if hosts, err = inv.selected(); err != nil {
		return nil, nil, err
	}
	if len(hosts) == 0 {
		inv.options.Log.Warn("the inventory has no hosts")
	}
	if mustParse {
		if err := inv.parseFilesOf(hosts); err != nil {
			return nil, nil, err
		}
	}
	field = inv.db.Source()
	if inv.options.Limit != nil {
		source.Limit.Set(field, withAbsoluteFiles(*inv.options.Limit))
	}
	return hosts, field, nil
}

// withAbsoluteFiles lets a stage in another directory find the @files of a limit.
func withAbsoluteFiles(limit string) string {
	terms := strings.Split(limit, ",")
	for i, term := range terms {
		if path, isFile := strings.CutPrefix(term, "@"); isFile {
			terms[i] = "@" + system.Abs(path)
		}
	}
	return strings.Join(terms, ",")
}

func (inv *Inventory) record(host *hostdb.Host, source *value.Dict) (*record.Record, error) {
	vars, err := inv.db.Vars(host)
	if err != nil {
		return nil, err
	}
	r := &record.Record{Host: host.Name, Groups: slices.Clone(inv.db.GroupNames(host)), Vars: value.NewDict(vars.Len()), Source: source}
	for name, definition := range vars.All() {
		if record.IsPlain(definition) {
			definition = unmarked(definition)
		}
		if !isMagic(name) {
			r.Define(name, definition)
		}
	}
	r.Secret, err = inv.db.Secret(host)
	return r, err
}

// WriteRecords writes the JSON Lines of [Inventory.All], several times faster than encoding each would.
func (inv *Inventory) WriteRecords(w io.Writer) error {
	hosts, source, err := inv.prepareRecords(true)
	if err != nil {
		return err
	}
	e := recordEncoder{db: inv.db, vars: newObjectWriter(finishedMember, false), templates: newObjectWriter(templateMember, false)}
	if e.source, err = value.AppendJSON([]byte(`,"source":`), source); err != nil {
		return err
	}
	return writeEach(w, hosts, e.append)
}

type recordEncoder struct {
	db              *hostload.Loaded
	vars, templates *objectWriter
	source          []byte
}

func (e *recordEncoder) append(dst []byte, host *hostdb.Host) ([]byte, error) {
	shared, own, err := e.db.Split(host)
	if err != nil {
		return nil, err
	}
	dst = appendText(append(dst, `{"host":`...), host.Name)
	dst = appendNames(append(dst, `,"groups":`...), e.db.GroupNames(host))
	if dst, _, err = e.vars.append(append(dst, `,"vars":`...), shared, own); err != nil {
		return nil, err
	}
	dst = append(dst, '}')
	endOfVars := len(dst)
	dst, hasTemplates, err := e.templates.append(append(dst, `,"templates":`...), shared, own)
	if err != nil {
		return nil, err
	}
	dst = append(dst, '}')
	if !hasTemplates {
		dst = dst[:endOfVars]
	}
	secret, err := e.db.Secret(host)
	if secret != nil {
		dst = appendNames(append(dst, `,"secret":`...), secret)
	}
	return append(append(dst, e.source...), "}\n"...), err
}

func appendNames(dst []byte, names []string) []byte {
	dst = append(dst, '[')
	for i, name := range names {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendText(dst, name)
	}
	return append(dst, ']')
}

// finishedMember and templateMember sort a definition into vars and templates, as [record.Record.Define] does.
func finishedMember(dst []byte, name string, definition any) ([]byte, error) {
	if value.NeedsRendering(definition) {
		return dst, nil
	}
	return compactMember(dst, name, definition)
}

func templateMember(dst []byte, name string, definition any) ([]byte, error) {
	if record.IsPlain(definition) {
		return dst, nil
	}
	return compactMember(dst, name, record.Tag(definition))
}

func compactMember(dst []byte, name string, v any) ([]byte, error) {
	return value.AppendJSON(append(appendText(append(dst, ','), name), ':'), v)
}
