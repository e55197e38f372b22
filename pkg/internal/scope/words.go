package scope

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pypath"
)

// IsVariableName reports whether a template could refer to a variable of this name.
func IsVariableName(name string) bool {
	for i, c := range name {
		if c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9' || i == 0) {
			return false
		}
	}
	return !slices.Contains([]string{"", "true", "false", "none", "not", "True", "False", "None"}, name)
}

// FirstFile returns the path of name in the first of the folders that has such a file, or "".
func FirstFile(name string, folders ...string) string {
	name = pypath.ExpandUser(name)
	if filepath.IsAbs(name) {
		folders = []string{""}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}
