package jobfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/internal/wholefile"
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
	draft  *wholefile.File
	digest hash.Hash
}

// NewDownload starts a download. The caller must Commit or Discard it. A file that exists keeps
// its permissions; a new one gets those of mode, less the umask, so that a secret stays private.
func NewDownload(path string, mode os.FileMode) (*Download, error) {
	dir := filepath.Dir(system.Real(path))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	wholefile.RemoveAbandoned(dir)
	perm := mode.Perm() | 0o200
	old, err := os.Stat(path)
	exists := err == nil
	if exists {
		perm = old.Mode().Perm()
	}
	draft, err := retryOpen(path, func(path string) (*wholefile.File, error) { return wholefile.Draft(path, perm) })
	if err != nil {
		return nil, err
	}
	if exists {
		_ = draft.Chmod(perm) // undoes the umask, where the file system has modes at all
	}
	return &Download{draft, sha256.New()}, nil
}

func (d *Download) Write(data []byte) (int, error) {
	d.digest.Write(data)
	return d.draft.Write(data)
}

// Commit puts the file in place, unless the same content is there, and reports whether it did.
func (d *Download) Commit() (changed bool, err error) {
	defer d.Discard()
	if d.isInPlace() {
		return false, nil
	}
	return true, d.draft.Commit()
}

func (d *Download) isInPlace() bool {
	old, err := retryOpen(d.draft.Path, os.Open)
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
	_ = d.draft.Cleanup() // the next download into its directory tries again
}
