package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Type is a connection type.
type Type struct {
	// Name is how records spell the type. It also names the link driver in package remote.
	Name string
	// isController says that commands run on this machine, as this user and in the playbook's folder.
	isController bool

	aliases []string
	options func(*record.Connection) []option // beyond those of every type; nil if there are none
	limits  []limit
}

// limit is a variable of which we support only some values.
type limit struct {
	name     string
	accepted []string
}

// types has the default first.
var types = []Type{
	{
		Name: "ssh", aliases: []string{"smart", "paramiko", "paramiko_ssh"}, options: sshOptions,
		limits: []limit{
			{"ansible_shell_type", []string{"sh", "csh", "fish"}},
			{"ansible_ssh_executable", []string{"ssh"}},
			{"ansible_ssh_pkcs11_provider", nil},
		},
	},
	{Name: "local", isController: true},
}

// TypeOf returns a connection's type. For one that we lack, it returns the bare name and an error.
func TypeOf(c record.Connection) (Type, error) {
	name := shortName(cmp.Or(c.Type, types[0].Name))
	var known []string
	for _, t := range types {
		if t.Name == name || slices.Contains(t.aliases, name) {
			return t, nil
		}
		known = append(known, t.Name)
	}
	return Type{Name: c.Type}, unsupported("the connection type "+c.Type, known)
}

func unsupported(what string, known []string) error {
	return diag.WithHint(fmt.Errorf("%s is not supported", what), "use "+strings.Join(known, " or "))
}

// IsController reports whether a connection's commands run on this machine, as this user and in the playbook's folder.
func IsController(c record.Connection) bool {
	t, _ := TypeOf(c)
	return t.isController
}

// connectionOptions are those of every type.
func connectionOptions(c *record.Connection) []option {
	return []option{
		{field: &c.Type, vars: "ansible_connection", settings: "ANSIBLE_TRANSPORT defaults.transport"},
		{field: &c.Python, vars: "ansible_python_interpreter", settings: "ANSIBLE_PYTHON_INTERPRETER defaults.interpreter_python"},
		{field: &c.RemoteTmp, vars: "ansible_remote_tmp", settings: "ANSIBLE_REMOTE_TMP ANSIBLE_REMOTE_TEMP defaults.remote_tmp"},
		{field: &c.KeepRemoteFiles, settings: "ANSIBLE_KEEP_REMOTE_FILES defaults.keep_remote_files"},
	}
}

func sshOptions(c *record.Connection) []option {
	return []option{
		{field: &c.Host, vars: addressVariables},
		{field: &c.Port, vars: "ansible_port ansible_ssh_port", settings: "ANSIBLE_REMOTE_PORT defaults.remote_port"},
		{field: &c.User, vars: "ansible_user ansible_ssh_user", settings: "ANSIBLE_REMOTE_USER defaults.remote_user"},
		{field: &c.Password, vars: "ansible_password ansible_ssh_pass ansible_ssh_password", isSecret: true},
		{
			field: &c.PrivateKeyFile, vars: "ansible_private_key_file ansible_ssh_private_key_file",
			settings: "ANSIBLE_PRIVATE_KEY_FILE defaults.private_key_file", isPath: true,
		},
		{field: &c.PrivateKey, vars: "ansible_private_key ansible_ssh_private_key", settings: "ANSIBLE_PRIVATE_KEY", isSecret: true},
		{
			field: &c.Passphrase, vars: "ansible_private_key_passphrase ansible_ssh_private_key_passphrase",
			settings: "ANSIBLE_PRIVATE_KEY_PASSPHRASE", isSecret: true,
		},
		{field: &c.SSHArgs, vars: "ansible_ssh_args", settings: "ANSIBLE_SSH_ARGS ssh_connection.ssh_args"},
		{field: &c.SSHCommonArgs, vars: "ansible_ssh_common_args", settings: "ANSIBLE_SSH_COMMON_ARGS ssh_connection.ssh_common_args"},
		{field: &c.SSHExtraArgs, vars: "ansible_ssh_extra_args", settings: "ANSIBLE_SSH_EXTRA_ARGS ssh_connection.ssh_extra_args"},
		{
			field: &c.HostKeyChecking, vars: "ansible_host_key_checking ansible_ssh_host_key_checking",
			settings: "ANSIBLE_SSH_HOST_KEY_CHECKING ANSIBLE_HOST_KEY_CHECKING ssh_connection.host_key_checking defaults.host_key_checking",
		},
		{
			field: &c.Timeout, vars: "ansible_timeout ansible_ssh_timeout",
			settings: "ANSIBLE_SSH_TIMEOUT ANSIBLE_TIMEOUT ssh_connection.timeout defaults.timeout",
		},
		{field: &c.Retries, vars: "ansible_ssh_retries", settings: "ANSIBLE_SSH_RETRIES ssh_connection.retries connection.retries"},
	}
}

const addressVariables = "ansible_host ansible_ssh_host"
