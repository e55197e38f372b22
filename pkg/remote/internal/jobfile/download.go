package jobfile

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Destination returns the path for a file that a host offers as NAME, or as NAME/HOME if the download has a tail.
func Destination(downloads []record.Download, offer string) (string, error) {
	name, home, hasHome := strings.Cut(offer, "/")
	for _, download := range downloads {
		if download.Name == name && hasHome == (download.Tail != "") {
			// From the root, no .. can lead any higher.
			return filepath.Join(download.Path, filepath.Join("/", home, download.Tail)), nil
		}
	}
	return "", errors.New("the host offered a file that its job did not ask for")
}

// Download replaces a file with what is written to it, whole or not at all.
type Download struct {
	path    string
	partial *os.File
	digest  hash.Hash
}

// NewDownload starts a download. The caller must Commit or Discard it. A file that exists keeps
// its permissions; a new one gets those of mode, less the umask, so that a secret stays private.
func NewDownload(path string, mode os.FileMode) (*Download, error) {
	path = system.Real(path)
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	old, _ := os.Stat(path)
	if old != nil && !old.Mode().IsRegular() { // a rename would put a file in the place of /dev/null
		return nil, fmt.Errorf("%s is not a regular file, so it is not replaced", path)
	}
	mode = mode.Perm() | 0o200
	if old != nil {
		mode = old.Mode().Perm()
	}
	removeAbandoned(folder)
	partial, err := open(filepath.Join(folder, ".fleetpipe-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(partial.Fd()), syscall.LOCK_EX) // where locks fail, nothing is taken for abandoned
	if old != nil {
		_ = partial.Chmod(mode) // undoes the umask, where the file system has modes at all
	}
	return &Download{path, partial, sha256.New()}, nil
}

var partialName = regexp.MustCompile(`^\.fleetpipe-[A-Z2-7]{26}$`)

// removeAbandoned deletes the partial downloads of killed processes. A live download holds a lock on its file,
// which it takes before its first write.
func removeAbandoned(folder string) {
	entries, _ := os.ReadDir(folder) // a folder that can't be listed can still be written to
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !partialName.MatchString(entry.Name()) {
			continue
		}
		file, err := os.OpenFile(filepath.Join(folder, entry.Name()), os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		info, err := file.Stat()
		mayBeNew := err != nil || info.Size() == 0 && time.Since(info.ModTime()) < time.Minute
		if !mayBeNew && syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			_ = os.Remove(file.Name())
		}
		_ = file.Close()
	}
}

func (d *Download) Write(data []byte) (int, error) {
	d.digest.Write(data)
	return d.partial.Write(data)
}

// Commit puts the file in place, unless the same content is there, and reports whether it did.
func (d *Download) Commit() (changed bool, err error) {
	defer d.Discard()
	// Closing would report a late write error too, but would give up the lock before the rename.
	if err := d.partial.Sync(); err != nil || d.isInPlace() {
		return false, err
	}
	return true, os.Rename(d.partial.Name(), d.path)
}

func (d *Download) isInPlace() bool {
	old, err := open(d.path, os.O_RDONLY, 0)
	if err != nil {
		return false
	}
	defer old.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, old)
	return err == nil && bytes.Equal(digest.Sum(nil), d.digest.Sum(nil))
}

// Discard drops what was written.
func (d *Download) Discard() {
	_ = d.partial.Close()
	_ = os.Remove(d.partial.Name())
}
