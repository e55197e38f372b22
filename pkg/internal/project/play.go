package project

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Play is one play of a playbook.
type Play struct {
	Raw    *value.Dict
	Lines  *yaml11.Document // the file that holds Raw
	Place  diag.Place
	Dir    string // absolute
	Secret bool   // the file is vaulted

	Imports     []Import       // the import_playbook entries that led here, outermost first
	Vars        []*scope.Layer // the play's own, then those of the imports
	VarsFiles   []scope.VarsFile
	Roles       []*RoleRef
	Collections []string
}

// Import is an import_playbook entry.
type Import struct {
	Raw   *value.Dict
	Place diag.Place
}

// Plays reads a playbook, with each import_playbook replaced by its plays. The variables, which
// may be nil, render the names of imported files.
func (l *Loader) Plays(path string, variables *scope.Scope) ([]*Play, error) {
	return l.plays(path, importer{variables: variables})
}

// importer is what the entries that led to a playbook hand down to it.
type importer struct {
	variables *scope.Scope
	imports   []Import
	vars      []*scope.Layer // innermost first
	files     []string
}

func (l *Loader) plays(path string, from importer) ([]*Play, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(from.files, absolute) {
		return nil, from.place().Errorf("%s imports itself", path)
	}
	from.files = append(slices.Clip(from.files), absolute)
	entries, err := l.playbookEntries(path, from.place())
	if err != nil {
		return nil, err
	}
	var plays []*Play
	for _, e := range entries {
		var found []*Play
		if name, isImport := e.builtin("import_playbook"); isImport {
			found, err = l.imported(e, name, from)
		} else {
			found, err = readPlay(e, filepath.Dir(absolute), from)
		}
		if err != nil {
			return nil, err
		}
		plays = append(plays, found...)
	}
	return plays, nil
}

func (i importer) place() diag.Place {
	if len(i.imports) == 0 {
		return diag.Place{}
	}
	return i.imports[len(i.imports)-1].Place
}

func (l *Loader) playbookEntries(path string, namedAt diag.Place) ([]entry, error) {
	document, err := l.files.Document(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, namedAt.Errorf("the playbook %s does not exist", path)
	}
	if err != nil {
		return nil, err
	}
	items := itemsOf(document, document.Value)
	if len(items) == 0 {
		return nil, diag.WithHint(diag.Place{File: path}.Errorf("a playbook is a list of one or more plays"),
			"a play starts with `- hosts: PATTERN`")
	}
	entries := make([]entry, len(items))
	for i, item := range items {
		fields, isDict := item.value.(*value.Dict)
		if !isDict {
			return nil, item.place.Errorf("want a play or an import_playbook, found %s", describe(item.value))
		}
		entries[i] = entry{document, fields, item.place}
	}
	return entries, nil
}

func (l *Loader) imported(e entry, definition any, from importer) ([]*Play, error) {
	vars, err := e.vars()
	if err != nil {
		return nil, err
	}
	from.imports = append(slices.Clip(from.imports), Import{e.fields, e.place})
	if vars != nil {
		from.vars = slices.Concat([]*scope.Layer{vars}, from.vars)
	}
	name, err := renderName(definition, withDefaults(from.variables, from.vars), e.place)
	if err != nil {
		return nil, err
	}
	return l.plays(l.findPlaybook(name, e.document.File), from)
}

func (l *Loader) findPlaybook(name, importingFile string) string {
	if path := l.content.Playbook(name); path != "" {
		return path
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(importingFile), name)
}

func readPlay(e entry, dir string, from importer) ([]*Play, error) {
	vars, err := e.vars()
	if err != nil {
		return nil, err
	}
	play := &Play{
		Raw: e.fields, Lines: e.document, Place: e.place, Dir: dir, Secret: e.document.Vaulted,
		Imports: from.imports, Vars: slices.Concat([]*scope.Layer{vars}, from.vars), Collections: e.names("collections"),
	}
	if vars == nil {
		play.Vars = play.Vars[1:]
	}
	for _, item := range e.list("vars_files") {
		names, isList := value.Items(item.value)
		if !isList {
			names = []any{item.value}
		}
		play.VarsFiles = append(play.VarsFiles, scope.VarsFile{Names: names, Place: item.place})
	}
	play.Roles, err = roleRefs(e, "roles")
	return []*Play{play}, err
}

// Task returns what a task of the play itself sees, given the roles whose variables are public.
func (p *Play) Task(public []*Role) scope.TaskVars {
	t := scope.TaskVars{Play: p.Vars, VarsFiles: p.VarsFiles, Dir: p.Dir}
	for _, role := range public {
		t.Defaults = append(t.Defaults, role.ExportedDefaults()...)
		t.Vars = append(t.Vars, role.ExportedVars()...)
	}
	t.Magic = []*value.Dict{RoleNames(public)}
	t.Defaults, t.Vars = slices.Clip(t.Defaults), slices.Clip(t.Vars)
	return t
}

// RoleNames returns role_names and its kin for the roles of a play.
func RoleNames(roles []*Role) *value.Dict {
	var own, dependent []string
	for _, role := range roles {
		own = append(own, role.FullName())
		for _, dependency := range role.allDependencies() {
			dependent = append(dependent, dependency.FullName())
		}
	}
	return value.DictOf(
		"ansible_role_names", value.ListOf(distinct(slices.Concat(dependent, own))),
		"ansible_play_role_names", value.ListOf(own),
		"ansible_dependent_role_names", value.ListOf(distinct(dependent)),
		"role_names", value.ListOf(own),
	)
}

// distinct keeps the last of equal elements, which among layers is the one that counts.
func distinct[T comparable](elements []T) []T {
	seen := make(map[T]bool, len(elements))
	var kept []T
	for _, element := range slices.Backward(elements) {
		if !seen[element] {
			seen[element] = true
			kept = append(kept, element)
		}
	}
	slices.Reverse(kept)
	return kept
}
