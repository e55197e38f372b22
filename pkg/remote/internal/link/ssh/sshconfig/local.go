package sshconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/system"
)

// Local describes who is connecting.
type Local struct {
	User      string
	Home      string
	Hostname  string
	Dir       string // the base of relative paths
	SystemDir string // holds ssh_config and ssh_known_hosts
	Env       []string
	// LookupHost is for CanonicalizeHostname.
	LookupHost func(ctx context.Context, name string) ([]string, error)

	versionOnce sync.Once
	version     string
}

// Getenv returns a variable of Env.
func (l *Local) Getenv(name string) string { return system.Getenv(l.Env, name) }

// Command prepares a line of the configuration for the user's shell. The terminal's signals do
// not reach it, so a first interrupt leaves the jobs that depend on it running.
func (l *Local) Command(ctx context.Context, line string) *exec.Cmd {
	shell := cmp.Or(l.Getenv("SHELL"), "/bin/sh")
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `trap '' INT HUP; exec "$0" -c "$1"`, shell, line)
	cmd.Env, cmd.Dir = l.Env, l.Dir
	return cmd
}

// Program prepares a program on the user's PATH, with arguments that no shell reads.
func (l *Local) Program(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", slices.Concat([]string{"-c", `exec "$0" "$@"`, name}, args)...) //nolint:gosec // the user named it
	cmd.Env, cmd.Dir, cmd.WaitDelay = l.Env, l.Dir, time.Second
	return cmd
}

// sshVersion returns what "Match version" looks at: that of the user's ssh, or else the first to know that criterion.
func (l *Local) sshVersion(ctx context.Context) string {
	l.versionOnce.Do(func() {
		said, _ := l.Program(context.WithoutCancel(ctx), "ssh", "-V").CombinedOutput() // there may be none
		l.version = cmp.Or(regexp.MustCompile(`OpenSSH_[\w.]+`).FindString(string(said)), "OpenSSH_10.0p2")
	})
	return l.version
}

func (l *Local) path(name string) string {
	return l.pathFrom(l.Dir, name)
}

func (l *Local) pathFrom(base, name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		owner, rest, _ := strings.Cut(rest, "/")
		if owner == "" {
			return filepath.Join(l.Home, rest)
		}
		if account, err := user.Lookup(owner); err == nil {
			return filepath.Join(account.HomeDir, rest)
		}
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(base, name)
}

// tokens maps the letter after a % to its text.
type tokens map[byte]string

func (l *Local) tokens() tokens {
	short, _, _ := strings.Cut(l.Hostname, ".")
	return tokens{'d': l.Home, 'i': strconv.Itoa(os.Getuid()), 'L': short, 'l': l.Hostname, 'u': l.User}
}

// expand fills in tokens and, if asked, ${VARIABLES}.
func (l *Local) expand(text string, known tokens, variables bool) (string, error) {
	var out strings.Builder
	for text != "" {
		switch {
		case strings.HasPrefix(text, "%%"):
			out.WriteString(cmp.Or(known['%'], "%"))
			text = text[2:]
		case text == "%":
			return "", errors.New("it ends in a lone %")
		case text[0] == '%':
			value, ok := known[text[1]]
			if !ok {
				return "", fmt.Errorf("%q is not a token here", text[:2])
			}
			out.WriteString(value)
			text = text[2:]
		case variables && strings.HasPrefix(text, "${"):
			name, rest, closed := strings.Cut(text[2:], "}")
			if !closed || l.Getenv(name) == "" {
				return "", fmt.Errorf("the environment variable %q is not set", name)
			}
			out.WriteString(l.Getenv(name))
			text = rest
		default:
			out.WriteByte(text[0])
			text = text[1:]
		}
	}
	return out.String(), nil
}
