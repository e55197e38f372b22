package lookups

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// candidates gathers the names that first_found tries. The options in a dict term stay in force for
// the terms after it.
type candidates struct {
	options
	names []string
}

func firstFound(c *jinja.Call) ([]any, error) {
	arguments, err := renderDefined(c, value.Tuple{value.Tuple(c.Rest), c.Keywords.Clone()})
	if err != nil {
		return nil, err
	}
	parts, _ := value.Items(arguments)
	terms, _ := value.Items(parts[0])
	wanted := &candidates{}
	wanted.given, _ = parts[1].(*value.Dict)
	if len(terms) == 0 {
		terms = []any{value.NewDict(0)}
	}
	if err := wanted.add(terms); err != nil {
		return nil, err
	}
	p, err := placesOf(c.Vars())
	if err != nil {
		return nil, err
	}
	for _, name := range wanted.names {
		if path, ok := p.find(subdir(c), name); ok {
			return []any{filepath.Clean(path)}, nil
		}
	}
	if wanted.flag("skip", false) {
		return nil, nil
	}
	missing := errors.New(phrase.NoFirstFound + " The names were " + value.Repr(value.ListOf(wanted.names)))
	return nil, diag.WithHint(missing, "set skip to true if that is fine")
}

// renderDefined renders v. A with_first_found loop drops what is undefined, where a lookup fails.
func renderDefined(c *jinja.Call, v any) (any, error) {
	if !c.InLoop() {
		return c.Force(v)
	}
	v, err := c.Resolve(v)
	if err != nil {
		return nil, err
	}
	// Anything else that is wrong with v, such as containing itself, shows here.
	if plain, err := c.Force(v); jinja.KindOf(err) != jinja.KindUndefined {
		return plain, err
	}
	if dict, ok := v.(*value.Dict); ok {
		kept := value.NewDict(dict.Len())
		for key, element := range dict.Pairs() {
			if element, err = renderDefined(c, element); err != nil {
				return nil, err
			} else if !jinja.IsMissing(element) {
				kept.Store(key, element)
			}
		}
		return kept, nil
	}
	elements, ok := value.Items(v)
	if !ok {
		return v, nil
	}
	elements, err = each.Try(elements, func(element any) (any, error) { return renderDefined(c, element) })
	return value.NewList(slices.DeleteFunc(elements, jinja.IsMissing)...), err
}

// subdir is "files", unless the task of a with_first_found loop names the one for its module.
func subdir(c *jinja.Call) string {
	chosen, _, _ := c.Vars().Lookup("_first_found_folder")
	if dir, ok := chosen.(string); ok && c.InLoop() {
		return dir
	}
	return "files"
}

func (w *candidates) add(terms []any) error {
	for _, term := range terms {
		switch term := term.(type) {
		case string:
			w.addFiles([]string{term})
		case *value.Dict:
			w.given.Update(term)
			w.addFiles(w.list("files"))
		case *value.List, value.Tuple:
			inner, _ := value.Items(term)
			if err := w.add(inner); err != nil {
				return err
			}
		default:
			return fmt.Errorf("a term must be text, a dict or a list, not %s", value.TypeName(term))
		}
	}
	return nil
}

func (w *candidates) addFiles(files []string) {
	files = splitAll(files, fileSeparator())
	dirs := splitAll(w.list("paths"), pathSeparator())
	if dirs == nil {
		w.names = append(w.names, files...)
	}
	for _, dir := range dirs {
		for _, file := range files {
			if dir != "" && !strings.HasPrefix(file, "/") {
				file = dir + "/" + file
			}
			w.names = append(w.names, file)
		}
	}
}

var fileSeparator, pathSeparator = once.Regexp(`[,;]`), once.Regexp(`[,:;]`)

func splitAll(texts []string, separator *regexp.Regexp) []string {
	return each.Concat(texts, func(text string) []string { return separator.Split(text, -1) })
}
