// Package pidfile keeps a process's id in a locked file. Only the lock counts, and it ends with
// the process, so a file that a crash left behind is harmless.
package pidfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

// maxSize is far more than any id takes. A larger file is something else, named by mistake.
const maxSize = 64

// ErrHeld means that a live process has the file.
var ErrHeld = errors.New("already running")

// File is a held pid file.
type File struct{ file *os.File }

// Lock makes or takes over the file at path, and writes this process's id to it.
func Lock(path string) (*File, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o644) //nolint:gosec // init systems read it
		if err != nil {
			return nil, err
		}
		f := &File{file}
		if err = f.claim(); err == nil && f.isInPlace() {
			return f, nil
		}
		_ = file.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
}

func (f *File) claim() error {
	if info, err := f.file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return errors.New("this is not a pid file")
	}
	err := syscall.Flock(int(f.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		holder, _ := io.ReadAll(f.file) // only for the message
		return fmt.Errorf("%w as process %s", ErrHeld, strings.TrimSpace(string(holder)))
	} else if err != nil {
		return err
	}
	if err := f.file.Truncate(0); err != nil {
		return err
	}
	_, err = fmt.Fprintln(f.file, os.Getpid())
	return err
}

// isInPlace is false if the last holder removed the file between our opening and locking it.
func (f *File) isInPlace() bool {
	held, heldErr := f.file.Stat()
	named, namedErr := os.Stat(f.file.Name())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// Release removes the file, or empties it if the process has since given up that right.
func (f *File) Release() error {
	var err error
	if f.isInPlace() && os.Remove(f.file.Name()) != nil {
		err = f.file.Truncate(0)
	}
	return errors.Join(err, f.file.Close())
}
