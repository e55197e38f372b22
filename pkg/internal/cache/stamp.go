package cache

import (
	"time"

	"golang.org/x/sys/unix"
)

// settleTime covers the coarsest file time stamps in use.
const settleTime = 2 * time.Second

// Stamp tells whether a file has changed, without reading it. A missing file has the zero Stamp.
type Stamp struct {
	Inode   uint64
	Size    int64
	Changed int64 // the inode's change time, which an editor cannot set back
}

// StampOf returns the stamp of the file or directory at path. Take it before reading the file.
func StampOf(path string) Stamp {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return Stamp{}
	}
	return Stamp{info.Ino, info.Size, info.Ctim.Nano()}
}

// Settled reports whether the next edit is sure to give another stamp.
// One within the same tick of the file system's clock might not.
func (s Stamp) Settled() bool {
	return time.Since(time.Unix(0, s.Changed)) > settleTime
}

// Stamps holds, by path, the stamp of each file that some work has read or looked for in vain.
type Stamps map[string]Stamp

// Note returns the stamp that a file had when it was first noted.
func (s Stamps) Note(path string) Stamp {
	if _, noted := s[path]; !noted {
		s[path] = StampOf(path)
	}
	return s[path]
}

// AreCurrent reports whether none of the files has changed.
func (s Stamps) AreCurrent() bool {
	for path, stamp := range s {
		if StampOf(path) != stamp {
			return false
		}
	}
	return true
}
