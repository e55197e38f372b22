// Package varsdir finds files of variables, by the rules of group_vars, host_vars and roles.
package varsdir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/textfile"
)

// Extensions returns the endings that a file of variables may have, in the order that they are tried.
func Extensions() []string {
	return []string{"", ".yml", ".yaml", ".json"}
}

// Find returns the files that hold the variables of name in dir. Only the first of name,
// name.yml, name.yaml and name.json that exists counts; if that is a folder, it is walked.
func Find(dir, name string) ([]string, error) {
	for _, extension := range Extensions() {
		path := filepath.Join(dir, name+extension)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return Walk(path)
		} else if err == nil {
			return []string{path}, nil
		}
	}
	return nil, nil
}

// Walk returns the files of variables at any depth in a folder, sorted. It passes over hidden
// files, backups, other extensions, and folders with a dot in their name.
func Walk(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, textfile.Failed(folder, err)
	}
	var files []string
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil: // a broken link
		case info.IsDir() && filepath.Ext(name) == "":
			nested, err := Walk(path)
			if err != nil {
				return nil, err
			}
			files = append(files, nested...)
		case info.Mode().IsRegular() && slices.Contains(Extensions(), filepath.Ext(name)):
			files = append(files, path)
		}
	}
	return files, nil
}
