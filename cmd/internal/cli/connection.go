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
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Connection is the mix-in for reaching hosts and becoming another user there.
// Inventory variables outrank all of it, as in Ansible.
type Connection struct {
	Type                   string   `name:"connection" short:"c" group:"Connection" placeholder:"TYPE" ansible:"ANSIBLE_TRANSPORT defaults.transport" help:"How to reach hosts: ssh or local."`
	User                   string   `short:"u" group:"Connection" placeholder:"NAME" ansible:"ANSIBLE_REMOTE_USER defaults.remote_user" help:"Log in as this user."`
	PrivateKey             string   `aliases:"key-file" group:"Connection" placeholder:"FILE" ansible:"ANSIBLE_PRIVATE_KEY_FILE defaults.private_key_file" help:"Log in with this key."`
	AskPass                bool     `short:"k" group:"Connection" ansible:"ANSIBLE_ASK_PASS defaults.ask_pass" help:"Ask for the login password."`
	ConnectionPasswordFile string   `aliases:"conn-pass-file" group:"Connection" placeholder:"FILE" ansible:"ANSIBLE_CONNECTION_PASSWORD_FILE defaults.connection_password_file" help:"File or script that gives the login password."`
	SSHCommonArgs          string   `name:"ssh-common-args" group:"Connection" placeholder:"ARGS" ansible:"ANSIBLE_SSH_COMMON_ARGS ssh_connection.ssh_common_args" help:"Options as ssh takes them, such as '-J bastion'."`
	SSHExtraArgs           string   `name:"ssh-extra-args" group:"Connection" placeholder:"ARGS" ansible:"ANSIBLE_SSH_EXTRA_ARGS ssh_connection.ssh_extra_args" help:"Further ssh options."`
	HostKeyChecking        bool     `negatable:"" default:"true" group:"Connection" ansible:"ANSIBLE_SSH_HOST_KEY_CHECKING ANSIBLE_HOST_KEY_CHECKING ssh_connection.host_key_checking defaults.host_key_checking" help:"Refuse hosts whose key is unknown or changed."`
	Timeout                Duration `short:"T" default:"10" group:"Connection" placeholder:"SECONDS" ansible:"ANSIBLE_SSH_TIMEOUT ANSIBLE_TIMEOUT ssh_connection.timeout defaults.timeout" help:"Deadline for connecting and logging in (10)."`

	Become             bool   `short:"b" group:"Become" ansible:"ANSIBLE_BECOME privilege_escalation.become" help:"Run as another user."`
	BecomeUser         string `group:"Become" placeholder:"NAME" ansible:"ANSIBLE_BECOME_USER privilege_escalation.become_user" help:"The user to become (root)."`
	BecomeMethod       string `group:"Become" placeholder:"METHOD" ansible:"ANSIBLE_BECOME_METHOD privilege_escalation.become_method" help:"sudo or su (sudo)."`
	AskBecomePass      bool   `short:"K" group:"Become" ansible:"ANSIBLE_BECOME_ASK_PASS privilege_escalation.become_ask_pass" help:"Ask for the become password."`
	BecomePasswordFile string `aliases:"become-pass-file" group:"Become" placeholder:"FILE" ansible:"ANSIBLE_BECOME_PASSWORD_FILE defaults.become_password_file" help:"File or script that gives the become password."`
}

// Access returns what the flags say and, apart, what Ansible's settings say, since a job's own
// defaults rank between the two. It asks for any password that either wants.
func (c *Connection) Access(s *Session) (flags, defaults record.Access, err error) {
	return c.access(s, true)
}

// AccessForJobs is Access for a stage that only builds jobs. It leaves the passwords that
// Ansible's settings call for to the stage that runs them, so that they are asked for once.
func (c *Connection) AccessForJobs(s *Session) (flags, defaults record.Access, err error) {
	return c.access(s, false)
}

func (c *Connection) access(s *Session, withDefaultPasswords bool) (flags, defaults record.Access, err error) {
	if flags, err = c.accessFrom(s, ownLayer, true); err != nil {
		return flags, defaults, err
	}
	defaults, err = c.defaults(s, withDefaultPasswords)
	return flags, defaults, err
}

// layerFilter hides the flags that got their value from any other layer.
type layerFilter func(flag string) bool

func keep[T any](in layerFilter, flag string, v T) (kept T) {
	if in(flag) {
		return v
	}
	return kept
}

func (c *Connection) accessFrom(s *Session, from layer, withPasswords bool) (a record.Access, err error) {
	in := func(flag string) bool { return s.settings.origins[flag].layer == from }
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
	if !withPasswords {
		return a, nil
	}
	a.Connection.Password, err = password("SSH password: ", "--connection-password-file",
		keep(in, "ask-pass", c.AskPass), keep(in, "connection-password-file", c.ConnectionPasswordFile))
	if err != nil {
		return a, err
	}
	askBecome := keep(in, "ask-become-pass", c.AskBecomePass)
	a.Become.Password, err = password("Become password: ", "--become-password-file",
		askBecome, keep(in, "become-password-file", c.BecomePasswordFile))
	if askBecome {
		a.Become.Password = cmp.Or(a.Become.Password, a.Connection.Password) // just Enter repeats it, as in Ansible
	}
	return a, err
}

// defaults adds the Ansible settings that have no flag.
func (c *Connection) defaults(s *Session, withPasswords bool) (record.Access, error) {
	a, err := c.accessFrom(s, ansibleLayer, withPasswords)
	text := func(names string) string { return s.Ansible.String(ansibleSetting(names)) }
	a.Connection.SSHArgs = text("ANSIBLE_SSH_ARGS ssh_connection.ssh_args")
	a.Connection.Python = text("ANSIBLE_PYTHON_INTERPRETER defaults.interpreter_python")
	a.Connection.RemoteTmp = text("ANSIBLE_REMOTE_TMP ANSIBLE_REMOTE_TEMP defaults.remote_tmp")
	a.Become.Exe = text("ANSIBLE_BECOME_EXE privilege_escalation.become_exe")
	a.Become.Flags = text("ANSIBLE_BECOME_FLAGS privilege_escalation.become_flags")
	if withPasswords {
		a.Connection.PrivateKey = text("ANSIBLE_PRIVATE_KEY")
		a.Connection.Passphrase = text("ANSIBLE_PRIVATE_KEY_PASSPHRASE")
		a.Become.Password = cmp.Or(a.Become.Password, text("ANSIBLE_BECOME_PASS"))
	}
	port, portErr := s.Ansible.Int(ansiblecfg.Defaults("remote_port", "ANSIBLE_REMOTE_PORT", "0"))
	keepFiles, keepErr := s.Ansible.Bool(ansiblecfg.Defaults("keep_remote_files", "ANSIBLE_KEEP_REMOTE_FILES", "false"))
	retries, retriesErr := s.Ansible.Int(ansibleSetting("ANSIBLE_SSH_RETRIES ssh_connection.retries connection.retries"))
	a.Connection.Port, a.Connection.Retries = port, max(retries, 0)
	if keepFiles {
		a.Connection.KeepRemoteFiles = &keepFiles
	}
	return a, errors.Join(err, portErr, keepErr, retriesErr)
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
