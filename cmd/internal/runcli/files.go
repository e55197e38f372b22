package runcli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/internal/wholefile"
)

// outputFile is a file that a run leaves behind.
type outputFile struct {
	flag string
	path string // empty if none was asked for
	perm fs.FileMode
	// lenient takes any file that can be written: one named -, or one whose directory takes no draft.
	lenient bool
}

// resultsFile is private, since results may hold secrets. A file that was overwritten in place might not be.
func resultsFile(flag, path string) outputFile {
	return outputFile{flag: flag, path: path, perm: 0o600}
}

// retryFile is lenient, since the first release was.
func retryFile(path string) outputFile {
	return outputFile{flag: "--retry-file", path: path, perm: 0o666, lenient: true}
}

// isStream reports whether the path is a pipe, a device or one of our own descriptors, none of which can be replaced.
func (f outputFile) isStream() bool {
	info, err := os.Stat(f.path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular() ||
		strings.HasPrefix(f.path, "/dev/std") || strings.HasPrefix(f.path, "/dev/fd/")
}

// outputFiles holds the flag that named each file, by its absolute path.
type outputFiles map[string]string

// check finds out before a run whether a file can be written. It leaves the file as it is: an earlier
// stage may be reading it, and an empty one would say that nothing is left to do.
func (taken outputFiles) check(f outputFile) error {
	if f.path == "" || f.isStream() {
		return nil
	}
	if f.path == "-" && !f.lenient {
		return diag.WithHint(fmt.Errorf("%s takes a file, and - does not mean stdout", f.flag),
			"to print records, use --output json; to print a report, give it no file")
	}
	path := system.Abs(f.path)
	if taken[path] != "" {
		return fmt.Errorf("%s and %s both name the file %s", taken[path], f.flag, f.path)
	}
	taken[path] = f.flag
	if err := f.tryDraft(); err != nil && !f.canOverwrite() {
		return fmt.Errorf("%s: %w", f.flag, err)
	}
	return nil
}

func (f outputFile) tryDraft() error {
	draft, err := wholefile.Draft(f.path, f.perm)
	if err != nil {
		return err
	}
	return draft.Cleanup()
}

// canOverwrite reports whether the file exists, and may be written in place.
func (f outputFile) canOverwrite() bool {
	if !f.lenient {
		return false
	}
	file, err := os.OpenFile(f.path, os.O_RDWR, 0)
	return err == nil && file.Close() == nil
}

// overwrite serves a file whose directory takes no draft. If the new content does not fit, it puts back the old.
func (f outputFile) overwrite(data []byte) error {
	old, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	if err = os.WriteFile(f.path, data, f.perm); err != nil {
		return errors.Join(err, os.WriteFile(f.path, old, f.perm))
	}
	return nil
}

// write replaces the file.
func (f outputFile) write(data []byte) error {
	if !f.isStream() {
		if f.lenient && f.tryDraft() != nil && f.canOverwrite() {
			return f.overwrite(data)
		}
		return wholefile.Write(f.path, data, f.perm)
	}
	stream, err := f.create()
	if err != nil {
		return err
	}
	_, err = stream.Write(data)
	return errors.Join(err, stream.Close())
}

// create puts an empty file in the place of the old one, so that a stage that is still reading that loses nothing.
func (f outputFile) create() (*os.File, error) {
	if !f.isStream() {
		if err := wholefile.Write(f.path, nil, f.perm); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
}
