package daemon

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
)

// build identifies a program. Client and daemon must come from one build, for the messages' sake and for the results'.
type build struct {
	Version string      `json:"version"`
	Package string      `json:"package"` // the main one
	Stamp   cache.Stamp `json:"stamp"`   // of the program's file
	Digest  string      `json:"digest"`  // of its content

	file string
}

// ownBuild describes this program, except for the digest, which takes a while.
func ownBuild() build {
	var b build
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version, b.Package = info.Main.Version, info.Path
	}
	b.file, _ = os.Executable() // without it, only versions are compared
	b.Stamp = cache.StampOf(b.file)
	return b
}

// digestOf returns "" for a file that cannot be read.
func digestOf(file string) string {
	content, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	return cache.Digest(content)
}

// hasCopyOf reports whether this program is the daemon's, or is installed together with it. One that only uses this
// package as a library is not.
func (b build) hasCopyOf(daemon build) bool {
	return b.Package == daemon.Package || b.Package == path.Join(path.Dir(daemon.Package), "play-run")
}

// check refuses a daemon of another build. A version does not tell builds apart, so the daemon's program is compared
// with our copy of it: this program, or the one of that name beside it. A library's user has only the version
// to go by. The errors are worded to follow "the daemon".
func (b build) check(daemon build) error {
	if daemon.Version != b.Version {
		return fmt.Errorf("is version %s, not %s", daemon.Version, b.Version)
	}
	if daemon.Digest != "" && !b.hasCopyOf(daemon) {
		return nil
	}
	file := b.file
	if daemon.Package != b.Package {
		file = filepath.Join(filepath.Dir(b.file), path.Base(daemon.Package))
	}
	if daemon.Digest != "" && cache.StampOf(file) == daemon.Stamp {
		return nil
	}
	digest := digestOf(file)
	isReleased := strings.HasPrefix(b.Version, "v") && !strings.HasSuffix(b.Version, "+dirty")
	switch {
	case digest == "" && !isReleased:
		return fmt.Errorf("may be of another build: it has no release version, and there is no %s to compare it with", file)
	case digest != "" && digest != daemon.Digest:
		return fmt.Errorf("is of another build than %s", file)
	}
	return nil
}
