package ssh

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
)

// fileVersion is the key for what was parsed from a file, which a play may write and then connect with.
type fileVersion struct {
	path  string
	stamp cache.Stamp
}

func versionOf(path string) fileVersion {
	return fileVersion{path, cache.StampOf(path)}
}
