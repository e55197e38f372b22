package cache

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// draftPrefix starts the name of a file that is being written.
	draftPrefix = "."
	// draftLife is the age at which an unfinished file is taken for abandoned.
	draftLife = time.Hour
)

type entry struct {
	path string
	size int64
	used time.Time
}

// sweep removes abandoned and expired files, then the least recently used entries until the rest fit.
// Other processes sweep at the same time, so a file that is already gone is no error.
func (c *Cache) sweep(keep string) {
	entries := append(c.liveEntries(objectsDir), c.liveEntries(namedDir)...)
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	count, size := len(entries), int64(0)
	for _, e := range entries {
		size += e.size
	}
	for _, e := range entries {
		if size <= c.maxBytes && count <= c.maxEntries {
			return
		}
		if e.path != keep {
			_ = os.Remove(e.path)
			count, size = count-1, size-e.size
		}
	}
}

// liveEntries lists a directory, and removes abandoned drafts and expired entries on the way.
func (c *Cache) liveEntries(subdir string) []entry {
	files, _ := os.ReadDir(filepath.Join(c.dir, subdir))
	var entries []entry
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue
		}
		path := filepath.Join(c.dir, subdir, file.Name())
		switch {
		case strings.HasPrefix(file.Name(), draftPrefix):
			if time.Since(info.ModTime()) > draftLife {
				_ = os.Remove(path)
			}
		case subdir == namedDir && hasExpired(path):
			_ = os.Remove(path)
		default:
			entries = append(entries, entry{path, info.Size(), info.ModTime()})
		}
	}
	return entries
}

func hasExpired(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, dataOffset)
	n, _ := io.ReadFull(file, header)
	return expired(header[:n])
}
