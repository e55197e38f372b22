package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Connection is the mix-in for reaching hosts and becoming another user there.
// Inventory variables outrank all of it, as in Ansible. The libraries read Ansible's settings for themselves,
// so except for passwords the ansible tags here serve only --show-config and the manual.
type Connection struct {
	Type                   string   `name:"connection" short:"c" group:"Connection" placeholder:"TYPE" offers:"ssh,local,docker,podman,kubectl,chroot" ansible:"DEFAULT_TRANSPORT" help:"How to reach hosts: ssh, local, docker, podman, kubectl, chroot or a plugin."`
	User                   string   `short:"u" group:"Connection" placeholder:"NAME" ansible:"DEFAULT_REMOTE_USER" help:"Log in as this user."`
	PrivateKey             string   `aliases:"key-file" group:"Connection" placeholder:"FILE" ansible:"DEFAULT_PRIVATE_KEY_FILE" help:"Log in with this key."`
	AskPass                bool     `short:"k" group:"Connection" ansible:"DEFAULT_ASK_PASS" help:"Ask for the login password."`
	ConnectionPasswordFile string   `aliases:"conn-pass-file" group:"Connection" placeholder:"FILE" ansible:"CONNECTION_PASSWORD_FILE" help:"File or script that gives the login password."`
	SSHCommonArgs          string   `name:"ssh-common-args" group:"Connection" placeholder:"ARGS" ansible:"connection.ssh.ssh_common_args" help:"Options as ssh takes them, such as '-J bastion'."`
	SSHExtraArgs           string   `name:"ssh-extra-args" group:"Connection" placeholder:"ARGS" ansible:"connection.ssh.ssh_extra_args" help:"Further ssh options."`
	SCPExtraArgs           string   `name:"scp-extra-args" group:"Connection" placeholder:"ARGS" help:"Accepted for Ansible's sake; files travel over the SSH connection."`
	SFTPExtraArgs          string   `name:"sftp-extra-args" group:"Connection" placeholder:"ARGS" help:"Accepted for Ansible's sake, as --scp-extra-args is."`
	HostKeyChecking        bool     `negatable:"" default:"true" group:"Connection" ansible:"connection.ssh.host_key_checking" help:"Refuse hosts whose key is unknown or changed."`
	Timeout                Duration `short:"T" default:"10" group:"Connection" placeholder:"SECONDS" ansible:"connection.ssh.timeout" help:"How long to wait for a connection (10)."`

	Become             bool   `short:"b" group:"Become" ansible:"DEFAULT_BECOME" help:"Run as another user."`
	BecomeUser         string `group:"Become" placeholder:"NAME" ansible:"DEFAULT_BECOME_USER" help:"The user to become (root)."`
	BecomeMethod       string `group:"Become" placeholder:"METHOD" offers:"sudo,su,doas" ansible:"DEFAULT_BECOME_METHOD" help:"sudo, su, doas or a plugin (sudo)."`
	AskBecomePass      bool   `short:"K" group:"Become" ansible:"DEFAULT_BECOME_ASK_PASS" help:"Ask for the become password."`
	BecomePasswordFile string `aliases:"become-pass-file" group:"Become" placeholder:"FILE" ansible:"BECOME_PASSWORD_FILE" help:"File or script that gives the become password."`
}

// Access returns what the flags say and, apart, the passwords that Ansible's settings call for.
func (c *Connection) Access(s *Session) (flags, defaults record.Access, err error) {
	if flags, err = c.AccessForJobs(s); err != nil {
		return flags, defaults, err
	}
	err = c.readPasswords(&defaults, s.from(ansibleLayer))
	return flags, defaults, err
}

// AccessForJobs returns what the flags say. A stage that only builds jobs leaves the passwords that
// Ansible's settings call for to the stage that runs them, so that they are asked for once.
func (c *Connection) AccessForJobs(s *Session) (a record.Access, err error) {
	in := s.from(ownLayer)
	a.Connection = record.Connection{
		Type:            keep(in, "connection", c.Type),
		User:            keep(in, "user", c.User),
		SSHCommonArgs:   keep(in, "ssh-common-args", c.SSHCommonArgs),
		SSHExtraArgs:    keep(in, "ssh-extra-args", c.SSHExtraArgs),
		HostKeyChecking: keep(in, "host-key-checking", &c.HostKeyChecking),
		Timeout:         keep(in, "timeout", time.Duration(c.Timeout).Seconds()),
	}
	a.Become = record.Become{
		Enabled: keep(in, "become", &c.Become),
		Method:  keep(in, "become-method", c.BecomeMethod),
		User:    keep(in, "become-user", c.BecomeUser),
	}
	if key := keep(in, "private-key", c.PrivateKey); key != "" {
		a.Connection.PrivateKeyFile = absolute(key)
	}
	err = c.readPasswords(&a, in)
	return a, err
}

// layerFilter reports whether a flag got its value from one layer.
type layerFilter func(flag string) bool

func (s *Session) from(l layer) layerFilter {
	return func(flag string) bool { return s.settings.origins[flag].layer == l }
}

func keep[T any](in layerFilter, flag string, v T) (kept T) {
	if in(flag) {
		return v
	}
	return kept
}

func (c *Connection) readPasswords(a *record.Access, in layerFilter) (err error) {
	a.Connection.Password, err = password("SSH password: ", "--connection-password-file",
		keep(in, "ask-pass", c.AskPass), keep(in, "connection-password-file", c.ConnectionPasswordFile))
	if err != nil {
		return err
	}
	askBecome := keep(in, "ask-become-pass", c.AskBecomePass)
	a.Become.Password, err = password("Become password: ", "--become-password-file",
		askBecome, keep(in, "become-password-file", c.BecomePasswordFile))
	if askBecome {
		a.Become.Password = cmp.Or(a.Become.Password, a.Connection.Password) // just Enter repeats it, as in Ansible
	}
	return err
}

// absolute makes a path mean the same to a later stage that runs elsewhere.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && !strings.HasPrefix(path, "~") {
		return full
	}
	return path
}

func password(question, fileFlag string, ask bool, path string) (string, error) {
	if ask {
		answer, err := Prompt(question, true)
		if errors.Is(err, ErrInterrupted) {
			return "", err
		}
		return answer, diag.WithHint(err, "without a terminal, use "+fileFlag)
	}
	if path == "" {
		return "", nil
	}
	text, err := readOrRun(absolute(path))
	if err != nil {
		return "", fmt.Errorf("%s: %w", fileFlag, err)
	}
	if secret := strings.TrimSpace(string(text)); secret != "" {
		return secret, nil
	}
	return "", fmt.Errorf("%s: %s gave an empty password", fileFlag, path)
}

func readOrRun(path string) ([]byte, error) {
	if _, notExecutable := exec.LookPath(path); notExecutable != nil {
		return os.ReadFile(path)
	}
	script := exec.Command(path)
	script.Stderr = os.Stderr
	return script.Output()
}
