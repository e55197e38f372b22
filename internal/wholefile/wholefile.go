// Package wholefile writes files whole or not at all: a hidden draft beside the file is renamed over it.
package wholefile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/system"
)

// File is a draft. It is locked for as long as it is open.
type File struct {
	*os.File
	// Path is the file that it is to replace.
	Path string
}

// Draft starts a file that takes the place of path, or of what path links to, at Commit.
// The caller must call Cleanup. A file that exists keeps its permissions, unless perm is for the owner alone.
func Draft(path string, perm fs.FileMode) (*File, error) {
	return draftAt(system.Real(path), perm)
}

func draftAt(path string, perm fs.FileMode) (*File, error) {
	if IsSpecial(path) { // a rename would put a file in the place of /dev/null
		return nil, &fs.PathError{Op: "replace", Path: path, Err: errors.New("not a regular file")}
	}
	old, err := os.Lstat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	keepsPerm := err == nil && old.Mode().IsRegular() && perm&0o077 != 0
	if keepsPerm {
		perm = old.Mode().Perm()
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".fleetpipe-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, about(path, err)
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // where locks fail, nothing is taken for abandoned
	if keepsPerm {
		_ = file.Chmod(perm) // undoes the umask, where the file system has modes at all
	}
	return &File{file, path}, nil
}

// Commit puts the draft in its place.
func (f *File) Commit() error {
	// Closing would report a late write error too, but would give up the lock before the rename.
	if err := f.Sync(); err != nil {
		return err
	}
	return os.Rename(f.Name(), f.Path)
}

// Cleanup closes the draft, and removes it unless it was committed.
func (f *File) Cleanup() error {
	_ = f.Close() // what counts has been synced
	if err := os.Remove(f.Name()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

var draftName = once.Regexp(`^\.fleetpipe-[A-Z2-7]{26}$`)

// RemoveAbandoned deletes the drafts that killed processes have left in dir. A live one has its lock before its first
// write.
func RemoveAbandoned(dir string) {
	entries, _ := os.ReadDir(dir) // a directory that can't be listed can still be written to
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !draftName().MatchString(entry.Name()) {
			continue
		}
		file, err := os.OpenFile(filepath.Join(dir, entry.Name()), os.O_WRONLY, 0)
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

// IsSpecial reports whether path is a device, a pipe or anything else that Draft refuses to replace.
func IsSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// Write makes or replaces the file at path.
func Write(path string, data []byte, perm fs.FileMode) error {
	return Replace(system.Real(path), data, perm)
}

// Replace is Write for a name that the user did not choose: it replaces a link rather than follow it.
func Replace(path string, data []byte, perm fs.FileMode) error {
	return write(path, data, perm, (*File).Commit)
}

// WriteNew is Write, but leaves a file that exists as it is, and returns [fs.ErrExist].
func WriteNew(path string, data []byte, perm fs.FileMode) error {
	return write(system.Real(path), data, perm, func(draft *File) error {
		if err := draft.Sync(); err != nil {
			return err
		}
		if err := os.Link(draft.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
		return draft.Commit() // the file system has no hard links
	})
}

func write(path string, data []byte, perm fs.FileMode, commit func(*File) error) error {
	draft, err := draftAt(path, perm)
	if err != nil {
		return err
	}
	if _, err = draft.Write(data); err == nil {
		err = commit(draft)
	}
	return errors.Join(about(path, err), draft.Cleanup())
}

// about makes an error name the file rather than its draft.
func about(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: failure.Op, Path: path, Err: failure.Err}
	}
	return err
}

// WriteAll writes private files into dir, by relative path. It replaces none until all have been written, and
// none at all if ctx is cancelled before then. Meanwhile they are in a directory within dir, whose name starts
// with prefix.
func WriteAll(ctx context.Context, dir, prefix string, files map[string][]byte) (err error) {
	staging, err := os.MkdirTemp(dir, prefix)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			return &fs.PathError{Op: "replace", Path: path, Err: errors.New("is a directory")}
		}
		draft := filepath.Join(staging, name)
		if err := cmp.Or(makeDirOf(draft), os.WriteFile(draft, files[name], 0o600)); err != nil {
			return about(path, err)
		}
	}
	for _, name := range names {
		if err := makeDirOf(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func makeDirOf(path string) error {
	return os.MkdirAll(filepath.Dir(path), 0o700)
}
