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
	search []string // its roles and its own folder, innermost first
	base   string   // the playbook's folder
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
	folders, _ := value.Items(search)
	for _, folder := range folders {
		if folder, ok := folder.(string); ok {
			p.search = append(p.search, folder)
		}
	}
	if p.search == nil {
		p.search = []string{p.base}
	}
	return p, err
}

// FindFile returns the absolute path of a file that a task names. In each place it tries first a
// subfolder: "files", "templates" or "vars".
func FindFile(vars *jinja.Vars, subfolder, name string) (string, error) {
	path, _, err := findFile(vars, subfolder, name)
	return path, err
}

// findFile is FindFile, and also returns the places that it searched.
func findFile(vars *jinja.Vars, subfolder, name string) (string, places, error) {
	p, err := placesOf(vars)
	if err != nil {
		return "", p, err
	}
	if path, ok := p.find(subfolder, name); ok {
		// Through a symbolic link, .. does not lead back to where the path came from.
		if !strings.Contains(name, "..") {
			path = filepath.Clean(path)
		}
		return path, p, nil
	}
	hint := "looked for " + strings.Join(p.candidates(subfolder, name), ", ")
	return "", p, diag.WithHint(fmt.Errorf("cannot find the file %q", name), hint)
}

// find keeps a relative name as it was written, at the end of the path.
func (p places) find(subfolder, name string) (string, bool) {
	return each.First(p.candidates(subfolder, name), system.Exists)
}

func (p places) candidates(subfolder, name string) []string {
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
		return []string{p.absolute(name)}
	}
	var folders []string
	first, _, _ := strings.Cut(name, "/")
	for _, folder := range append(slices.Clip(p.search), p.base) {
		if first != subfolder && name != "" {
			folders = append(folders, filepath.Join(folder, subfolder))
		}
		folders = append(folders, filepath.Clean(folder))
	}
	return each.Distinct(each.Map(folders, func(folder string) string { return p.absolute(folder) + "/" + name }))
}

// absolute resolves ~, $NAME and a path relative to the playbook.
func (p places) absolute(path string) string {
	path = pypath.Expand(path, os.LookupEnv)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.base, path)
}
