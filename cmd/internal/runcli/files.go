package runcli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/wholefile"
)

// private suits a file of results, which may hold secrets.
const private fs.FileMode = 0o600

const retryFlag = "--retry-file"

// outputFile is the path of a file that a run leaves behind, or empty.
type outputFile string

// isStream reports whether the path is a pipe, a device or one of our own descriptors, none of which can be replaced.
func (f outputFile) isStream() bool {
	info, err := os.Stat(string(f))
	return err == nil && !info.IsDir() && !info.Mode().IsRegular() ||
		strings.HasPrefix(string(f), "/dev/std") || strings.HasPrefix(string(f), "/dev/fd/")
}

// outputFiles holds the flag that named each file, by its absolute path.
type outputFiles map[string]string

// check finds out before a run whether a file can be written. It leaves the file as it is: an earlier
// stage may be reading it, and an empty one would say that nothing is left to do.
func (taken outputFiles) check(flag string, f outputFile) error {
	if f == "" || f.isStream() {
		return nil
	}
	if f == "-" && flag != retryFlag { // a release took that as a retry file's name
		return diag.WithHint(fmt.Errorf("%s takes a file, and - does not mean stdout", flag),
			"to print records, use --output json; to print a report, give it no file")
	}
	path, _ := filepath.Abs(string(f)) // without a working folder, the draft fails
	if taken[path] != "" {
		return fmt.Errorf("%s and %s both name the file %s", taken[path], flag, f)
	}
	taken[path] = flag
	if err := f.tryDraft(); err != nil && (flag != retryFlag || !f.isWritable()) {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

func (f outputFile) tryDraft() error {
	draft, err := wholefile.Draft(string(f), private)
	if err != nil {
		return err
	}
	return draft.Cleanup()
}

// isWritable reports whether the file exists, and can be overwritten.
func (f outputFile) isWritable() bool {
	file, err := os.OpenFile(string(f), os.O_RDWR, 0)
	return err == nil && file.Close() == nil
}

// overwrite serves a file whose folder takes no draft. If the new content does not fit, it puts back the old.
func (f outputFile) overwrite(data []byte) error {
	old, err := os.ReadFile(string(f))
	if err != nil {
		return err
	}
	if err = os.WriteFile(string(f), data, private); err != nil {
		return errors.Join(err, os.WriteFile(string(f), old, private))
	}
	return nil
}

// write replaces the file.
func (f outputFile) write(data []byte, perm fs.FileMode) error {
	if !f.isStream() {
		return wholefile.Write(string(f), data, perm)
	}
	stream, err := f.create(perm)
	if err != nil {
		return err
	}
	_, err = stream.Write(data)
	return errors.Join(err, stream.Close())
}

// create puts an empty file in the place of the old one, so that a stage that is still reading that loses nothing.
func (f outputFile) create(perm fs.FileMode) (*os.File, error) {
	if !f.isStream() {
		if err := wholefile.Write(string(f), nil, perm); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(string(f), os.O_WRONLY|os.O_APPEND, 0)
}
