package hostload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// iniReader is the state of reading one INI file.
type iniReader struct {
	*loader
	in    *input
	place diag.Place // of the current line
	here  func() diag.Place

	group    *hostdb.Group
	readLine func(line string) error // by the kind of section
	pending  map[string]*undeclared
	declared []string
}

// undeclared is a group that was mentioned, and whose own section has yet to come.
type undeclared struct {
	line    int
	parents []*hostdb.Group // none if it was mentioned by its :vars
}

func (l *loader) readINI(in *input) error {
	r := &iniReader{loader: l, in: in, place: in.at(0), group: l.FindGroup(hostdb.Ungrouped), pending: map[string]*undeclared{}}
	r.readLine, r.here = r.hostLine, func() diag.Place { return r.place }
	for line := range pytext.Lines(string(in.text)) {
		r.place.Line++
		// Files that were joined with cat have a byte order mark each.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if err := r.line(line); err != nil {
			return r.place.WrapUnplaced(err)
		}
	}
	return r.checkDeclared()
}

func (r *iniReader) line(line string) error {
	if line[0] != '[' {
		return r.readLine(line)
	}
	inside, after, closed := strings.Cut(line[1:], "]")
	name, kind, hasKind := strings.Cut(inside, ":")
	isKind := kind != "" && !strings.ContainsFunc(kind, func(r rune) bool { return !pytext.IsWord(r) })
	wellFormed := isGroupName(name) && (!hasKind || isKind)
	switch after = strings.TrimSpace(after); {
	case closed && wellFormed && (after == "" || after[0] == '#'):
		return r.startSection(name, kind)
	case closed && wellFormed && after[0] == ';':
		return diag.WithHint(errors.New("unexpected text after the section's name"), semicolonHint)
	case closed && isGroupName(name) && !hasKind && after[0] != ':':
		return errors.New("unexpected text after the section's name")
	case !closed:
		return errors.New("the [ of this section is never closed")
	case strings.HasSuffix(line, "]"):
		return diag.WithHint(errors.New("invalid section name"), "write [group], [group:children] or [group:vars], with no spaces")
	}
	return r.readLine(line) // a host may start with a range or an address in brackets
}

func isGroupName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r == ':' || r == ']' || unicode.IsSpace(r) })
}

func (r *iniReader) startSection(name, kind string) (err error) {
	switch kind {
	case "", "hosts":
		r.readLine = r.hostLine
	case "children":
		r.readLine = r.childLine
	case "vars":
		r.readLine = r.varsLine
	default:
		return diag.WithHint(fmt.Errorf("section [%s:%s] must end in :children or :vars", name, kind),
			spell.Suggest(kind, []string{"children", "vars", "hosts"}))
	}
	if err := r.checkText(name); err != nil {
		return err
	}
	isNew, awaited := r.FindGroup(name) == nil, r.pending[name]
	if r.group, err = r.Group(name); err != nil {
		return err
	}
	if kind == "vars" {
		if isNew && awaited == nil {
			r.pending[name] = &undeclared{line: r.place.Line}
		}
		return nil
	}
	r.declared = append(r.declared, name)
	delete(r.pending, name)
	for i := 0; awaited != nil && i < len(awaited.parents) && err == nil; i++ {
		err = r.AddChild(awaited.parents[i], r.group)
	}
	return err
}

func (r *iniReader) childLine(line string) error {
	name := strings.Fields(line)[0]
	if after := strings.TrimSpace(line[len(name):]); !isGroupName(name) || after != "" && after[0] != '#' {
		err := fmt.Errorf("each line under [%s:children] must be the name of one group", r.group)
		if strings.HasPrefix(after, ";") {
			return diag.WithHint(err, semicolonHint)
		}
		return err
	}
	if child := r.FindGroup(name); child != nil {
		return r.AddChild(r.group, child)
	}
	if r.pending[name] == nil {
		r.pending[name] = &undeclared{line: r.place.Line}
	}
	r.pending[name].parents = append(r.pending[name].parents, r.group)
	return nil
}

func (r *iniReader) checkDeclared() error {
	if len(r.pending) == 0 {
		return nil
	}
	name := slices.MinFunc(slices.Collect(maps.Keys(r.pending)), func(a, b string) int { return r.pending[a].line - r.pending[b].line })
	earliest := r.pending[name]
	place, hint := r.in.at(earliest.line), cmp.Or(spell.Suggest(name, r.declared), fmt.Sprintf("add a section [%s]; it may be empty", name))
	if earliest.parents == nil {
		return diag.WithHint(place.Errorf("[%s:vars] is for a group that no section declares", name), hint)
	}
	if _, _, isAddress := hostname.Split(name); isAddress && strings.Contains(name, ".") ||
		slices.ContainsFunc(r.Hosts(), func(host *hostdb.Host) bool { return host.Name == name }) {
		hint = fmt.Sprintf("if it is a host, list it under [%s]", earliest.parents[0])
	}
	return diag.WithHint(place.Errorf("[%s:children] names %s, a group that no section declares", earliest.parents[0], name), hint)
}

func (r *iniReader) varsLine(line string) error {
	name, text, found := strings.Cut(line, "=")
	if !found {
		return fmt.Errorf("each line under [%s:vars] must be name=value", r.group)
	}
	if err := r.checkText(line); err != nil {
		return err
	}
	name = strings.TrimSpace(name)
	v, err := r.typed(name, strings.TrimSpace(text), `%s="%s"`)
	if err != nil {
		return err
	}
	return r.SetGroupVars(r.group, r.layer(value.DictOf(name, v)))
}

func (r *iniReader) hostLine(line string) error {
	words, comment, cutShort, err := splitWords(make([]string, 0, 16), line)
	if err != nil {
		return err
	}
	if err := r.checkText(strings.TrimSuffix(line, comment)); err != nil {
		return err
	}
	if cutShort {
		name, _, _ := strings.Cut(words[len(words)-1], "=")
		r.warn(r.place, `the # in %s starts a comment, so the rest of the line is lost; if it is part of a value, write %[1]s="..."`, name)
	}
	if words[0] == "---" || strings.HasSuffix(words[0], ":") {
		return fmt.Errorf("%q is not a host: a colon must be followed by a port", words[0])
	}
	vars := value.NewDict(len(words) - 1)
	for i, word := range words[1:] {
		name, text, found := strings.Cut(word, "=")
		if !found {
			return diag.WithHint(fmt.Errorf("word %d after the host %s is not name=value", i+1, words[0]), strayWordHint(words[1:], word))
		}
		v, err := r.typed(name, text, `%s="'%s'"`)
		if err != nil {
			return err
		}
		vars.Set(name, v)
	}
	return r.declare(r.group, declaration{pattern: words[0], file: r.in.path, vars: r.layer(vars), place: r.here})
}

func (r *iniReader) layer(vars *value.Dict) hostdb.Layer {
	layer := r.in.layer(vars)
	layer.Line = r.place.Line
	return layer
}

// checkText refuses text that is not UTF-8. Comments are not checked, so they may be in any encoding.
func (r *iniReader) checkText(text string) error {
	return textfile.Check(text, r.place)
}
