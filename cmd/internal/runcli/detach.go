package runcli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
)

// A Go program cannot fork, so the daemon is this program run again, with detachedMark in its
// environment. It writes readyMark on stdout when it listens.
const (
	detachedMark = "_FLEETPIPE_DETACHED"
	readyMark    = "ready"
)

func isDetached() bool {
	return os.Getenv(detachedMark) != ""
}

// detach starts the daemon in a session of its own, and waits until it is ready or has failed.
func detach(s *cli.Session, dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(program, os.Args[1:]...) //nolint:noctx,gosec // our own command line, and it outlives us
	cmd.Dir, cmd.Env = dir, append(os.Environ(), detachedMark+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Stderr = s.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	keepDescriptorsFromChildren()
	if err := cmd.Start(); err != nil {
		return err
	}
	if said, _ := io.ReadAll(stdout); string(said) == readyMark {
		return cmd.Process.Release()
	}
	return fmt.Errorf("the daemon did not start (%w)", cmp.Or(cmd.Wait(), errors.New("it gave no reason")))
}

// keepDescriptorsFromChildren stops the daemon from holding on to a lock or a pipe of the calling script's.
func keepDescriptorsFromChildren() {
	entries, _ := os.ReadDir("/dev/fd") // where there is no list, there is nothing to be done
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// announceReady tells whoever started the daemon: detach, or systemd.
func announceReady() error {
	if isDetached() {
		_, _ = os.Stdout.WriteString(readyMark) // the daemon is of use even if its starter was killed
		return silence(syscall.Stderr, syscall.Stdout)
	}
	manager := os.Getenv("NOTIFY_SOCKET")
	if manager == "" {
		return nil
	}
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: manager})
	if err != nil {
		return err
	}
	_, err = io.WriteString(conn, "READY=1")
	return errors.Join(err, conn.Close())
}

func silence(descriptors ...int) error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for _, fd := range descriptors {
		err = errors.Join(err, unix.Dup2(int(null.Fd()), fd))
	}
	return errors.Join(err, null.Close())
}
