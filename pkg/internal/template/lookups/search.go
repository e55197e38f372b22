package lookups

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// places are where a task looks for files.
type places struct {
	search []string // its roles and its own directory, innermost first
	base   string   // the playbook's directory
}

func placesOf(vars *jinja.Vars) (places, error) {
	base, _, err := vars.Lookup("playbook_dir")
	if err != nil {
		return places{}, err
	}
	p := places{}
	p.base, _ = base.(string)
	if p.base, err = filepath.Abs(p.base); err != nil {
		return p, err
	}
	search, _, err := vars.Lookup("ansible_search_path")
	dirs, _ := value.Items(search)
	for _, dir := range dirs {
		if dir, ok := dir.(string); ok {
			p.search = append(p.search, dir)
		}
	}
	if p.search == nil {
		p.search = []string{p.base}
	}
	return p, err
}

// FindFile returns the absolute path of a file that a task names. In each place it tries first a
// subdirectory: "files", "templates" or "vars".
func FindFile(vars *jinja.Vars, subdir, name string) (string, error) {
	path, _, err := findFile(vars, subdir, name)
	return path, err
}

// findFile is FindFile, and also returns the places that it searched.
func findFile(vars *jinja.Vars, subdir, name string) (string, places, error) {
	p, err := placesOf(vars)
	if err != nil {
		return "", p, err
	}
	if path, ok := p.find(subdir, name); ok {
		// Through a symbolic link, .. does not lead back to where the path came from.
		if !strings.Contains(name, "..") {
			path = filepath.Clean(path)
		}
		return path, p, nil
	}
	hint := "looked for " + strings.Join(p.candidates(subdir, name), ", ")
	return "", p, diag.WithHint(fmt.Errorf("cannot find the file %q", name), hint)
}

// find keeps a relative name as it was written, at the end of the path.
func (p places) find(subdir, name string) (string, bool) {
	return each.First(p.candidates(subdir, name), system.Exists)
}

func (p places) candidates(subdir, name string) []string {
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
		return []string{p.absolute(name)}
	}
	var dirs []string
	first, _, _ := strings.Cut(name, "/")
	for _, dir := range append(slices.Clip(p.search), p.base) {
		if first != subdir && name != "" {
			dirs = append(dirs, filepath.Join(dir, subdir))
		}
		dirs = append(dirs, filepath.Clean(dir))
	}
	return each.Distinct(each.Map(dirs, func(dir string) string { return p.absolute(dir) + "/" + name }))
}

// absolute resolves ~, $NAME and a path relative to the playbook.
func (p places) absolute(path string) string {
	path = pypath.Expand(path, os.LookupEnv)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.base, path)
}
