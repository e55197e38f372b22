package taskrun

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// varsDir says which files of a directory include_vars reads.
type varsDir struct {
	depth          int // 0 for no limit
	matching       string
	ignored        []string
	extensions     []string
	ignoresUnknown bool
}

var dirOptions = []string{"depth", "dir", "extensions", "files_matching", "ignore_files", "ignore_unknown_extensions"}

func (c *call) IncludeVars(args *value.Dict) (*value.Dict, error) {
	o := argspec.Read(args)
	file := strings.TrimRight(cmp.Or(o.Text("file", ""), o.Text(kv.RawParams, "")), "\n")
	dir, name, behaviour := o.Text("dir", ""), o.Text("name", ""), o.Text("hash_behaviour", "")
	selection := varsDir{
		depth:          o.Int("depth", 0),
		matching:       o.Text("files_matching", ""),
		ignored:        strings.Fields(strings.Join(o.Texts("ignore_files"), " ")),
		extensions:     o.Texts("extensions", "yaml", "yml", "json"),
		ignoresUnknown: o.Bool("ignore_unknown_extensions", false),
	}
	err := o.DoneSaying(func(name string, _ []string) error { return phrase.Errorf(phrase.NotAnOption+" of include_vars", name) })
	switch {
	case err != nil:
		return nil, taskFailed(err)
	case file != "" && slices.ContainsFunc(dirOptions, o.Has):
		return nil, taskFailed(phrase.Errorf(phrase.FileAndDir))
	case o.Has("extensions") && value.Field[*value.List](args, "extensions") == nil:
		return nil, taskFailed(phrase.Errorf(phrase.NotList, "extensions"))
	case flag(args, "ignore_files") && value.Field[*value.List](args, "ignore_files") == nil && value.Field[string](args, "ignore_files") == "":
		return nil, taskFailed(phrase.Errorf(phrase.NotList, "ignore_files"))
	case behaviour != "" && behaviour != "merge" && behaviour != "replace":
		return nil, errors.New("hash_behaviour must be merge or replace")
	}
	paths, err := c.varsPaths(file, dir, selection)
	layer := &scope.Layer{}
	if err == nil {
		layer, err = c.readVars(paths, name, behaviour == "merge")
	}
	if err != nil {
		cause := c.result.explain(err)
		return value.DictOf(
			"failed", true, "message", cause, "msg", cause,
			"ansible_included_var_files", value.NewList(), "ansible_facts", &value.Dict{},
		), nil
	}
	c.update.included = layer
	c.result.NoLog = layer.Secret
	return value.DictOf("ansible_included_var_files", value.ListOf(paths), "ansible_facts", c.shownVars(layer)), nil
}

func (c *call) varsPaths(file, dir string, selection varsDir) ([]string, error) {
	if file == "" && dir == "" {
		return nil, diag.WithHint(phrase.Errorf(phrase.NoFile), "give include_vars a file or a dir that is not empty")
	}
	if file != "" {
		path, err := c.run.Scope.FindFile("vars", file)
		if err != nil {
			err = diag.WithHint(phrase.Errorf(phrase.NotFound, "'"+file+"'"), diag.Hint(err))
		}
		return []string{path}, err
	}
	dir = pypath.ExpandUser(dir)
	if !filepath.IsAbs(dir) {
		base := filepath.Dir(c.Task.Place.File)
		if role := c.Task.Role(); role != nil {
			base = filepath.Join(role.Path, "vars")
			dir = strings.TrimPrefix(dir+"/", "vars/")
		}
		var err error
		if dir, err = filepath.Abs(filepath.Join(base, dir)); err != nil {
			return nil, err
		}
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s directory does not exist", dir)
	case err == nil && !info.IsDir():
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	paths, err := selection.walk(dir, 1)
	// Directories go by their whole paths, so a-b comes between a and a/b.
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Compare(filepath.Dir(a), filepath.Dir(b)) })
	return paths, err
}

// walk lists the files of a directory and its subdirectories.
func (f varsDir) walk(dir string, depth int) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	return each.TryConcat(entries, func(entry fs.DirEntry) ([]string, error) {
		path := filepath.Join(dir, entry.Name())
		if !system.IsDir(path) {
			if wanted, err := f.wants(path); !wanted {
				return nil, err
			}
			return []string{path}, nil
		}
		if f.depth != 0 && depth >= f.depth {
			return nil, nil
		}
		return f.walk(path, depth+1)
	})
}

func (f varsDir) wants(path string) (bool, error) {
	name := filepath.Base(path)
	if found, err := search(f.matching, name); !found {
		return false, err
	}
	for _, pattern := range f.ignored {
		if found, err := search(pattern+"$", name); found || err != nil {
			return false, err
		}
	}
	known := slices.Contains(f.extensions, strings.TrimPrefix(filepath.Ext(name), "."))
	if !known && !f.ignoresUnknown {
		return false, fmt.Errorf("'%s' does not have a valid extension: %s", path, strings.Join(f.extensions, ", "))
	}
	return known, nil
}

func search(pattern, text string) (bool, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false, err
	}
	match, err := re.Search(text)
	return match != nil, err
}

// readVars joins files into one layer, under a name if there is one.
func (c *call) readVars(paths []string, name string, merges bool) (*scope.Layer, error) {
	joined := &scope.Layer{Vars: &value.Dict{}}
	for _, path := range paths {
		layer, err := c.runner.World.Files().Vars(path)
		if err != nil {
			return nil, err
		}
		joined.Vars.Update(layer.Vars) // merging is only with what the host had before
		joined.File, joined.Secret = layer.File, joined.Secret || layer.Secret
	}
	if name != "" {
		joined.Vars = value.DictOf(name, joined.Vars)
	}
	if !merges {
		return joined, nil
	}
	present := &value.Dict{}
	for name := range joined.Vars.All() {
		if definition, defined := c.run.Scope.Definition(name); defined {
			present.Set(name, definition)
		}
	}
	joined.Vars = hostdb.Combine(present, joined.Vars, true)
	return joined, nil
}

// shownVars returns the variables for the task's result. They are rendered only if it is
// registered, since rendering may have effects; one that cannot be rendered stays as written.
func (c *call) shownVars(layer *scope.Layer) any {
	if !c.Task.Registers() {
		return scope.AsWritten(layer.Vars)
	}
	s := c.run.Scope.WithDefinitions(layer)
	shown := value.MapLeaves(layer.Vars, func(leaf any) any { return renderedIfPossible(leaf, s) })
	c.result.NoLog = c.result.NoLog || s.UsedSecret()
	return shown
}
