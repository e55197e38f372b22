package playbook

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// maxPlays bounds the plays and import_playbook entries of one playbook, since imports can multiply.
const maxPlays = 10_000

// importChain is what the import_playbook entries that led to a file hand down to its plays.
type importChain struct {
	place    diag.Place // of the innermost entry
	keywords Keywords
	vars     []*scope.Layer // innermost first
	files    []string       // absolute
}

// readPlays reads a playbook's plays, with each import_playbook replaced by the plays that it brings.
func (l *loading) readPlays(path string, from importChain) ([]*Play, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(from.files, absolute) {
		return nil, from.place.Errorf("%s imports itself", path)
	}
	from.files = with(from.files, absolute)
	document, err := l.document(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, from.place.Errorf("the playbook %s does not exist", path)
	}
	if err != nil {
		return nil, err
	}
	items := itemsOf(document, document.Value)
	if len(items) == 0 {
		return nil, diag.WithHint(diag.Place{File: path}.Errorf("a playbook is a list of one or more plays"),
			"a play starts with `- hosts: PATTERN`")
	}
	return each.TryConcat(items, func(item Setting) ([]*Play, error) { return l.playsOf(item, document, from) })
}

func (l *loading) playsOf(item Setting, document *yaml11.Document, from importChain) ([]*Play, error) {
	fields, isDict := item.Value.(*value.Dict)
	if !isDict {
		return nil, item.Place.Errorf("want a play or an import_playbook, found %s", describe(item.Value))
	}
	l.plays++
	if l.plays > maxPlays {
		return nil, item.Place.Errorf("the playbook has more plays and imports than the limit of %d", maxPlays)
	}
	m := mapping{fields, document, item.Place}
	vars, err := m.vars()
	if err != nil {
		return nil, err
	}
	if vars != nil {
		from.vars = slices.Concat([]*scope.Layer{vars}, from.vars)
	}
	for key := range m.All() {
		if fqcn.Short(key) == playaction.ImportPlaybook {
			return l.importPlaybook(m, key, from)
		}
	}
	play, err := l.readPlay(m, filepath.Dir(from.files[len(from.files)-1]), from)
	return []*Play{play}, err
}

func (l *loading) importPlaybook(m mapping, key string, from importChain) ([]*Play, error) {
	if err := l.check(m, onRole, func(other string) bool { return other == key }); err != nil {
		return nil, err
	}
	from.place = m.place
	from.keywords = from.keywords.adding(m, func(name string) bool { return name == "when" || name == "tags" })
	name, err := staticName(m.field(key), m.place, func() (*scope.Scope, error) {
		extra, err := l.world.Scope("", nil)
		if err != nil {
			return nil, err
		}
		return extra.WithDefaults(from.vars), nil
	})
	if err != nil {
		return nil, err
	}
	path := l.world.Content.Playbook(name)
	if path == "" && !filepath.IsAbs(name) {
		path = filepath.Join(filepath.Dir(m.place.File), name)
	}
	return l.readPlays(cmp.Or(path, name), from)
}

// staticName returns the name of a playbook or role. It asks for variables only if the name is a template.
func staticName(definition any, at diag.Place, variables func() (*scope.Scope, error)) (string, error) {
	if value.NeedsRendering(definition) {
		s, err := variables()
		if err != nil {
			return "", err
		}
		if definition, err = s.Render(definition); err != nil {
			return "", diag.WithHint(err, "this name is needed before any host is known: define what it uses with -e")
		}
	}
	switch definition.(type) {
	case string, value.Unsafe, int:
		if name := strings.TrimSpace(value.Str(definition)); name != "" {
			return name, nil
		}
	case nil:
	default:
		return "", at.Errorf("want a name, found %s", describe(definition))
	}
	return "", at.Errorf("want a name, found nothing")
}

// readPlay reads what a play says itself. Its roles and tasks are left to the expander.
func (l *loading) readPlay(m mapping, dir string, from importChain) (*Play, error) {
	if err := l.check(m, onPlay, nil); err != nil {
		return nil, err
	}
	if !value.Truthy(m.field("hosts")) && !l.lenient() {
		return nil, diag.WithHint(m.place.Errorf("this play has no hosts"), "add hosts: all, or a narrower pattern")
	}
	c := Context{Keywords: from.keywords, dirs: []string{dir}}
	c.setCollections(m)
	if user := m.field("user"); user != nil {
		if m.Has("remote_user") {
			return nil, m.at("user").Errorf("user is the old name of remote_user; keep one of them")
		}
		c.Keywords = c.Keywords.with(mapping{Dict: value.DictOf("remote_user", user), place: m.at("user")})
	}
	c.Keywords = c.Keywords.with(m)
	p := &Play{Place: m.place, Dir: dir, Keywords: c.Keywords.withOwn(m), written: m, context: c, vars: from.vars}
	for _, item := range m.items("vars_files") {
		p.varsFiles = append(p.varsFiles, scope.VarsFile{Names: pyvalue.Spread(item.Value), Place: item.Place})
	}
	var err error
	if p.Prompts, err = readPrompts(m); err != nil && !l.lenient() {
		return nil, err
	}
	p.roles, err = roleRefs(m, "roles")
	return p, err
}
