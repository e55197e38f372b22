// Package varsdir finds files of variables, by the rules of group_vars, host_vars and roles.
package varsdir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
)

// Endings lists what the name of a file of variables may end in, in the order that they are tried.
type Endings []string

// Extensions returns the usual endings.
func Extensions() Endings {
	return Endings{"", ".yml", ".yaml", ".json"}
}

// Walk is [Endings.Walk] with the usual endings.
func Walk(dir string) ([]string, error) {
	return Extensions().Walk(dir)
}

// Find returns the files that hold the variables of name in dir. Only the first ending with
// which the name exists counts; if that gives a directory, it is walked.
func (e Endings) Find(dir, name string) ([]string, error) {
	for _, ending := range e {
		path := filepath.Join(dir, name+ending)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return e.Walk(path)
		} else if err == nil {
			return []string{path}, nil
		}
	}
	return nil, nil
}

// Walk returns the files of variables at any depth in a directory, sorted. It passes over hidden
// files, backups, other endings, and directories with a dot in their name.
func (e Endings) Walk(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, textfile.Failed(dir, err)
	}
	var files []string
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
			continue
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, syscall.ELOOP):
			return nil, textfile.Failed(path, err)
		case err != nil: // a broken link
		case info.IsDir() && filepath.Ext(name) == "":
			nested, err := e.Walk(path)
			if err != nil {
				return nil, err
			}
			files = append(files, nested...)
		case info.Mode().IsRegular() && slices.Contains(e, filepath.Ext(name)):
			files = append(files, path)
		}
	}
	return files, nil
}
