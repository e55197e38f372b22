package jinja

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// File is a template that was read from a file.
type File struct {
	Path       string
	Source     string
	Secret     bool // the file was vaulted
	Syntax     Syntax
	SearchPath []string // the directories in which include, import and extends look
}

// RenderFile renders a template file.
func (v *Vars) RenderFile(file File) (Result, error) {
	s := v.session
	return v.finish(func() (any, error) {
		if file.Secret {
			s.MarkSecret()
		}
		if !file.Syntax.marks(file.Source) {
			return file.Source, nil
		}
		defer s.ascend(fileDepth)
		if err := s.descend(fileDepth); err != nil {
			return nil, err
		}
		return s.render(&rendering{
			vars: v, program: s.engine.compile(programKey{file.Source, inFile, file.Syntax}),
			place: diag.Place{File: file.Path}, secret: file.Secret, searchPath: file.SearchPath,
		})
	})
}

// loading is the part that include, import and extends have in common.
type loading struct {
	name        expr
	scope       *scope
	optional    bool
	withContext bool
}

// load returns the first of the named templates that exists; nil if none does and that is allowed.
func (l *loading) load(f *frame) (*unit, error) {
	named, err := evalResolved(l.name, f)
	if err != nil {
		return nil, err
	}
	names := []any{named}
	if _, several := value.Items(named); several {
		if names, err = f.Items(named); err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(slices.Clone(names), IsMissing)
	}
	for _, name := range names {
		if loaded, err := l.loadOne(f, name); loaded != nil || err != nil {
			return loaded, err
		}
	}
	if l.optional {
		return nil, nil
	}
	missing := fmt.Errorf("cannot find the template %s", value.Repr(value.NewList(names...)))
	if len(names) == 1 {
		missing = fmt.Errorf("cannot find the template %q", names[0])
	}
	return nil, diag.WithHint(missing, "searched in "+strings.Join(f.unit.dirs(), ", "))
}

func (l *loading) loadOne(f *frame, named any) (*unit, error) {
	name, ok := named.(string)
	if err := defined(named); err != nil {
		return nil, err
	} else if !ok {
		return nil, TypeErrorf("the name of a template must be text, not %s", value.TypeName(named))
	}
	// As in Jinja, a name cannot lead out of the search path.
	if slices.Contains(strings.Split(name, "/"), "..") {
		return nil, nil
	}
	f.MarkVolatile()
	for _, dir := range f.unit.dirs() {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := f.spendText(int(info.Size())); err != nil {
			return nil, err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		compiled := f.engine.compile(programKey{string(source), inInclude, f.unit.program.syntax})
		loaded := &unit{rendering: f.unit.rendering, source: compiled, file: diag.Place{File: path}, isolated: true}
		if l.withContext {
			loaded.inherited, loaded.isolated = f.handOver(l.scope), f.unit.isolated
		}
		return loaded, nil
	}
	return nil, nil
}

// handOver returns the locals for a loaded template, whose changes to them stay its own.
func (f *frame) handOver(from *scope) *value.Dict {
	locals := f.visible(from)
	for i := range locals.Len() {
		if local := locals.ValueAt(i); pyvalue.IsContainer(local) {
			locals.SetAt(i, f.copyTop(local))
		}
	}
	return locals
}

func (r *rendering) dirs() []string {
	if r.searchPath != nil {
		return r.searchPath
	}
	base, _, _ := r.vars.Lookup("playbook_dir")
	if dir, ok := base.(string); ok {
		return []string{dir}
	}
	return []string{"."}
}

func (s *Session) runLoaded(loaded *unit, out *output) error {
	defer s.ascend(fileDepth)
	if err := s.descend(fileDepth); err != nil {
		return err
	}
	return s.runUnit(loaded, &frame{}, out)
}

type includeStatement struct{ loading }

func (s *includeStatement) run(f *frame, out *output) error {
	loaded, err := s.load(f)
	if loaded == nil {
		return err
	}
	// As in Jinja, an include prints even after extends.
	defer func(muted bool) { out.muted = muted }(out.muted)
	out.muted = false
	return f.runLoaded(loaded, out)
}

// module is an imported template: what it defines at its top level, and what it printed.
type module struct {
	exports *value.Dict
	printed string
}

func (m *module) TypeName() string { return "TemplateModule" }
func (m *module) Repr() string     { return "<TemplateModule>" }
func (m *module) String() string   { return m.printed }

func (m *module) attribute(_ *Session, name string) (any, bool, error) {
	v, ok := m.exports.Get(name)
	return v, ok, nil
}

type importExpr struct{ loading }

func (e *importExpr) eval(f *frame) (any, error) { return e.module(f) }

func (e *importExpr) module(f *frame) (*module, error) {
	loaded, err := e.load(f)
	if err != nil {
		return nil, err
	}
	out := f.newOutput()
	out.pieces = 2 // what a module prints is always text
	err = f.runLoaded(loaded, &out)
	imported := &module{value.NewDict(0), out.finishText()}
	if err != nil {
		return nil, err
	}
	top := loaded.source.top
	for _, name := range top.names {
		if v, ok := loaded.root.local(top.resolve(name)); ok && !strings.HasPrefix(name, "_") {
			imported.exports.Set(name, v)
		}
	}
	return imported, nil
}

type fromStatement struct {
	importExpr
	imports []importedName
}

type importedName struct {
	name  string
	index int
}

func (s *fromStatement) run(f *frame, _ *output) error {
	imported, err := s.module(f)
	if err != nil {
		return err
	}
	for _, wanted := range s.imports {
		v, ok := imported.exports.Get(wanted.name)
		if !ok {
			v = Undefinedf("the imported template does not define %q", wanted.name)
		}
		f.set(wanted.index, v)
	}
	return nil
}

type extendsStatement struct{ loading }

func (s *extendsStatement) run(f *frame, out *output) (err error) {
	if f.unit.extends != nil {
		return errors.New("a template can extend only one other")
	}
	if f.unit.extends, err = s.load(f); err != nil {
		return err
	}
	f.unit.extends.isolated, out.muted = f.unit.isolated, true
	return nil
}
