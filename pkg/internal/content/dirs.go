package content

import (
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
)

// CountDirs returns the lengths of Dirs and PlaybookDirs, which only grow.
func (x *Index) CountDirs() (dirs, playbookDirs int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.projectDirs), len(x.playbookDirs)
}

// DirsWith returns those of Dirs that have a folder for one of some kinds of plugin.
func (x *Index) DirsWith(kinds ...Kind) (dirs []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, kind := range kinds {
		dirs = append(dirs, each.Map(x.legacyOf(kind).project.folders, filepath.Dir)...)
	}
	return each.Where(x.projectDirs, func(dir string) bool { return slices.Contains(dirs, dir) })
}
