// Package report turns records into text with pongo2, which speaks Django's template syntax.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/flosch/pongo2/v6"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// pongo2 keeps its filters and its choice of escaping for the whole process.
var (
	registerOnce = sync.OnceValue(registerFilters)
	escapeMutex  sync.Mutex
)

// Template is a compiled template.
type Template struct {
	compiled *pongo2.Template
	loader   *loader
	name     string
}

// FromText compiles a template that was typed. Nothing in it is escaped.
func FromText(text string) (*Template, error) {
	return fromString("--template", text, false)
}

// FromBuiltin compiles a template of our own. Unless its name ends in .txt, it escapes its values, which suits XML too.
func FromBuiltin(name, text string) (*Template, error) {
	return fromString(name, text, filepath.Ext(name) != ".txt")
}

func fromString(name, text string, html bool) (*Template, error) {
	t := &Template{name: name, loader: &loader{html: html}}
	return t, t.compile(func(set *pongo2.TemplateSet) (*pongo2.Template, error) { return set.FromString(t.loader.adapt(text)) })
}

// FromFile compiles a file. If its name ends in .html, it and all that it includes escape their values.
func FromFile(path string) (*Template, error) {
	if _, err := os.ReadFile(path); err != nil {
		return nil, fmt.Errorf("--template-file: %w", err)
	}
	extension := strings.ToLower(filepath.Ext(path))
	t := &Template{name: path, loader: &loader{html: extension == ".html" || extension == ".htm"}}
	return t, t.compile(func(set *pongo2.TemplateSet) (*pongo2.Template, error) { return set.FromFile(path) })
}

func (t *Template) compile(parse func(*pongo2.TemplateSet) (*pongo2.Template, error)) (err error) {
	set := pongo2.NewSet("report", t.loader)
	set.Globals = pongo2.Context{showFunction: show, keysFunction: sortedKeys}
	if err := errors.Join(registerOnce(), set.BanTag("ssi")); err != nil {
		return err
	}
	t.loader.loadsLeft = maxIncludes
	t.compiled, err = parse(set)
	return t.explain(cmp.Or(t.loader.mistake, err), false)
}

// Record renders one record as a line. Its fields are variables, and the whole of it is `record`.
// A template that gives nothing gives no line.
func (t *Template) Record(v any) (string, error) {
	converted := convert(v)
	variables := pongo2.Context{"record": converted}
	fields, _ := converted.(dict)
	for name, field := range fields {
		if isIdentifier(name) {
			variables[name] = field
		}
	}
	text, err := t.render(variables, 1)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text, err
}

// Records renders once, with the variable `records`.
func (t *Template) Records(records []any) (string, error) {
	return t.render(pongo2.Context{"records": convert(value.NewList(records...))}, len(records))
}

func (t *Template) render(variables pongo2.Context, records int) (text string, err error) {
	escapeMutex.Lock()
	defer escapeMutex.Unlock()
	defer func() {
		if cause := recover(); cause != nil { // pongo2 panics on such things as x / 0
			err = fmt.Errorf("%s: %v", t.name, cause)
		}
	}()
	t.loader.loadsLeft = maxIncludes + 10*records
	pongo2.SetAutoescape(t.loader.html)
	text, err = t.compiled.Execute(variables)
	return text, t.explain(err, true)
}

func isIdentifier(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

// explain rewords pongo2's error as file:line: cause. While rendering, a file's name or a filter's
// argument may have come from a secret, and is left out.
func (t *Template) explain(err error, rendering bool) error {
	if err == nil {
		return nil
	}
	place := diag.Place{File: t.name}
	for inner := (*pongo2.Error)(nil); errors.As(err, &inner) && inner.OrigError != nil; err = inner.OrigError {
		if inner.Filename != "" && inner.Filename != "<string>" {
			place.File = inner.Filename
		}
		place.Line = inner.Line
	}
	if _, unreadable := os.Stat(place.File); unreadable != nil && place.File != t.name { // pongo2 blames a file that it could not load
		if rendering {
			unreadable = errors.Unwrap(unreadable)
		}
		place, err = diag.Place{File: t.name}, fmt.Errorf("cannot include or extend a file: %w", unreadable)
	}
	if cause, _, quotes := strings.Cut(err.Error(), " (got: "); quotes && rendering {
		err = errors.New(cause)
	}
	err = place.Wrap(err)
	if t.loader.looksLikeJinja {
		return diag.WithHint(err, `this is pongo2, which has Django's syntax: write x|default:"y", not x|default('y'); `+
			"for a Jinja template, use vars-resolve --render")
	}
	return err
}
