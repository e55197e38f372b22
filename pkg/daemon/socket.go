package daemon

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// ErrNotRunning means that no daemon listens at a socket.
var ErrNotRunning = errors.New("no daemon is running")

// DefaultSocket returns where a user's daemon listens unless told otherwise, given the user's
// XDG_RUNTIME_DIR and HOME. Either may be empty.
func DefaultSocket(runtimeDir, home string) (string, error) {
	switch {
	case filepath.IsAbs(runtimeDir):
		return filepath.Join(runtimeDir, "fleetpipe", "daemon.sock"), nil
	case filepath.IsAbs(home):
		return filepath.Join(home, ".local", "state", "fleetpipe", "daemon.sock"), nil
	}
	return "", diag.WithHint(errors.New("there is no home directory for the daemon's socket"), "name one with --socket")
}

// at calls use with an address for path. An address holds about 100 bytes, so on Linux a longer
// path is reached through a descriptor of its directory.
func at[T any](path string, use func(*net.UnixAddr) (T, error)) (none T, err error) {
	if len(path) < len(syscall.RawSockaddrUnix{}.Path) {
		return use(&net.UnixAddr{Net: "unix", Name: path})
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer dir.Close()
	if runtime.GOOS != "linux" {
		return none, diag.WithHint(fmt.Errorf("%s is too long for a socket", path), "name another with --socket")
	}
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))})
}

// bind replaces what a dead daemon left at path. The caller holds the socket's lock.
func bind(path string) (*net.UnixListener, error) {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket && (!info.Mode().IsRegular() || info.Size() > 0) {
			return nil, fmt.Errorf("%s exists, and is not a socket", path)
		}
		if conn, err := connect(path); err == nil {
			_ = conn.Close()
			return nil, fmt.Errorf("%s is in use", path)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := at(path, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	// Whoever connects before this is still turned away, by their user id.
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func connect(path string) (*net.UnixConn, error) {
	conn, err := at(path, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if diag.IsAny(err, fs.ErrNotExist, syscall.ECONNREFUSED, syscall.ENOTDIR, syscall.ENOTSOCK) {
		return nil, fmt.Errorf("%w at %s", ErrNotRunning, path)
	}
	return conn, err
}

// peerUser returns the user id of the process at the other end, as the kernel knows it.
func peerUser(conn *net.UnixConn) (uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { uid, err = socketUser(int(fd)) })
	return uid, errors.Join(controlErr, err)
}

// greet sends a connection's first message, and returns the answer. A hello holds the caller's
// environment and leads to its passwords, so it goes only to a daemon of the same user.
func greet(socket string, first *message) (_ *peer, answer *message, err error) {
	conn, err := connect(socket)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			_ = conn.Close()
		}
	}()
	if uid, err := peerUser(conn); err != nil {
		return nil, nil, err
	} else if first.Kind == kindHello && uid != os.Geteuid() {
		return nil, nil, fmt.Errorf("the daemon at %s belongs to another user (%d)", socket, uid)
	}
	p := newPeer(conn)
	_ = conn.SetDeadline(time.Now().Add(greetingLimit))
	if err = p.send(first); err == nil {
		answer, err = p.receive()
	}
	switch {
	case diag.IsAny(err, io.EOF, syscall.ECONNRESET, syscall.EPIPE): // it was just leaving
		return nil, nil, fmt.Errorf("%w at %s", ErrNotRunning, socket)
	case err != nil || answer.Status == nil:
		return nil, nil, fmt.Errorf("the daemon at %s does not answer", socket)
	}
	return p, answer, conn.SetDeadline(time.Time{})
}

// Query asks the daemon at a socket how it is. That does not count as using it.
func Query(socket string) (Status, error) {
	p, answer, err := greet(socket, &message{Kind: kindQuery})
	if err != nil {
		return Status{}, err
	}
	return *answer.Status, p.conn.Close()
}

// Stop drains the daemon at a socket, and returns when its last job has ended, or when it stops answering.
func Stop(socket string) error {
	p, _, err := greet(socket, &message{Kind: kindStop})
	if err != nil {
		return err
	}
	defer p.conn.Close()
	for {
		_ = p.conn.SetReadDeadline(time.Now().Add(greetingLimit))
		if _, err := io.Copy(io.Discard, p.conn); !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil // the daemon hangs up when it is done
		}
		if _, err := Query(socket); err != nil && !errors.Is(err, ErrNotRunning) {
			return err
		}
	}
}
