package runcli

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/daemon"
)

// otherUser is whom --run-as names. Nil stands for the user who is already running the program.
type otherUser struct {
	*user.User
	uid, gid int
}

func lookUpUser(name string) (*otherUser, error) {
	if name == "" {
		return nil, nil
	}
	found, err := user.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("--run-as: there is no user %q in /etc/passwd", name)
	}
	uid, uidErr := strconv.Atoi(found.Uid)
	gid, gidErr := strconv.Atoi(found.Gid)
	switch err := errors.Join(uidErr, gidErr); {
	case err != nil:
		return nil, fmt.Errorf("--run-as: %w", err)
	case uid == os.Geteuid():
		return nil, nil
	case os.Geteuid() != 0:
		return nil, fmt.Errorf("--run-as %s needs root", name)
	}
	return &otherUser{found, uid, gid}, nil
}

// defaultSocket returns where the user's own programs will look.
func (u *otherUser) defaultSocket() (string, error) {
	runtimeDir := "/run/user/" + u.Uid
	if !system.Exists(runtimeDir) {
		runtimeDir = ""
	}
	return daemon.DefaultSocket(runtimeDir, u.HomeDir)
}

// become makes the whole process the user's, for good.
func (u *otherUser) become() error {
	if u == nil {
		return nil
	}
	names, err := u.GroupIds()
	if err != nil {
		return fmt.Errorf("--run-as: %w", err)
	}
	var groups []int
	for _, name := range names {
		if gid, err := strconv.Atoi(name); err == nil {
			groups = append(groups, gid)
		}
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(u.gid), syscall.Setuid(u.uid)); err != nil {
		return fmt.Errorf("--run-as %s: %w", u.Username, err)
	}
	return nil
}
