// Package system asks the controller's operating system what package os has no one call for.
package system

import (
	"cmp"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Exists reports whether path, or what it links to, can be found.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsDir reports whether path is a directory, or links to one.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether path is a regular file, or links to one.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// SameFile reports whether two paths lead to one file or directory.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Abs returns an absolute path, or path as it is if there is no working directory.
func Abs(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}

// Real returns path with its symbolic links followed, or as it is if it leads nowhere.
func Real(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

// HasTerminal reports whether this process has a controlling terminal.
func HasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	return err == nil && terminal.Close() == nil
}

// Getenv is [os.Getenv] for another environment, in which the last entry for a name counts.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if text, ok := strings.CutPrefix(entry, name+"="); ok {
			return text
		}
	}
	return ""
}

// SocketPair returns our end of a new socket, and the end for a child process.
func SocketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make a socket close-on-exec in one step
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// Glob lists the matches of a pattern, which starts at dir unless it is absolute. Like a shell, it leaves out
// dot files, such as an editor's locks.
func Glob(dir, pattern string) ([]string, error) {
	if !filepath.IsAbs(pattern) {
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
		pattern = filepath.Join(literal.Replace(dir), pattern)
	}
	paths, err := filepath.Glob(pattern)
	return slices.DeleteFunc(paths, func(path string) bool {
		return filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.'
	}), err
}
