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

// FirstFile returns the path of name in the first of the directories that has such a file, or "".
func FirstFile(name string, dirs ...string) string {
	name = pypath.ExpandUser(name)
	if filepath.IsAbs(name) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}
