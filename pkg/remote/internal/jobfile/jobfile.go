// Package jobfile is the controller's end of a job's files: it reads what goes to a host, and
// writes what comes from one.
package jobfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

const rebuildHint = "run payload-build again; with --inline, a job carries its files"

// Check makes the tests that need no reading.
func Check(file record.File) error {
	if !filepath.IsLocal(file.Name) {
		return fmt.Errorf("the job's file name %q leaves its directory", file.Name)
	}
	size := int64(len(file.Data))
	if file.Path != "" {
		info, err := os.Stat(file.Path)
		if err != nil {
			return diag.WithHint(err, rebuildHint)
		}
		size = info.Size()
	}
	if size != file.Size {
		return changed(file)
	}
	return nil
}

// Copy writes the file's content to w. If it fails, what was written must not be used.
func Copy(w io.Writer, file record.File) error {
	var content io.Reader = bytes.NewReader(file.Data)
	if file.Path != "" {
		opened, err := retryOpen(file.Path, os.Open)
		if err != nil {
			return diag.WithHint(err, rebuildHint)
		}
		defer opened.Close()
		content = opened
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(w, digest), io.LimitReader(content, file.Size+1))
	if err == nil && (size != file.Size || hex.EncodeToString(digest.Sum(nil)) != file.Digest) {
		return changed(file)
	}
	return err
}

// retryOpen waits out a lack of descriptors, since other jobs are about to close their files.
func retryOpen[File any](path string, open func(string) (File, error)) (File, error) {
	const limit, pause = time.Minute, 20 * time.Millisecond
	for giveUp := time.Now().Add(limit); ; time.Sleep(pause) {
		file, err := open(path)
		if !diag.IsAny(err, syscall.EMFILE, syscall.ENFILE) || time.Now().After(giveUp) {
			return file, err
		}
	}
}

func changed(file record.File) error {
	name := cmp.Or(file.Path, "the file "+file.Name)
	return diag.WithHint(fmt.Errorf("%s has changed since the job was built", name), rebuildHint)
}
