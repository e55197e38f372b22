package access

import (
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

const (
	addressVariables = "ansible_host ansible_ssh_host"
	userVariables    = "ansible_user ansible_ssh_user"
)

// loginOptions are the fields of an SSH login.
func loginOptions(c *record.Connection) []option {
	return []option{
		{field: &c.Host, vars: addressVariables},
		{field: &c.Port, vars: "ansible_port ansible_ssh_port", settings: "ANSIBLE_REMOTE_PORT defaults.remote_port"},
		{field: &c.User, vars: userVariables, settings: "ANSIBLE_REMOTE_USER defaults.remote_user"},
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

func sshOptions(c *record.Connection) []option {
	o := &c.Options
	return []option{
		shellType(c),
		{
			field: entry{o, "ssh_executable", asText}, vars: "ansible_ssh_executable",
			settings: "ANSIBLE_SSH_EXECUTABLE ssh_connection.ssh_executable",
			accepted: []string{"ssh", "/usr/bin/ssh", "/bin/ssh", "/opt/homebrew/bin/ssh"},
			instead:  "no ssh program is run; give the wrapper's route as ProxyJump or ProxyCommand in ansible_ssh_common_args",
		},
		{
			field: entry{o, "pkcs11_provider", asText}, vars: "ansible_ssh_pkcs11_provider",
			settings: "ANSIBLE_PKCS11_PROVIDER ssh_connection.pkcs11_provider",
			accepted: []string{}, instead: "load the card's keys into the agent with ssh-add -s",
		},
		{
			field: entry{o, "password_mechanism", asText}, vars: "ansible_ssh_password_mechanism",
			settings: "ANSIBLE_SSH_PASSWORD_MECHANISM ssh_connection.password_mechanism",
			accepted: []string{"ssh_askpass", "sshpass", "disable"}, instead: "use ssh_askpass, sshpass or disable",
		},
		{field: entry{o, "sshpass_prompt", asText}, vars: "ansible_sshpass_prompt", settings: "ANSIBLE_SSHPASS_PROMPT ssh_connection.sshpass_prompt"},
	}
}

func shellType(c *record.Connection) option {
	return option{
		field: entry{&c.Options, "shell_type", asText}, vars: "ansible_shell_type",
		accepted: []string{"sh", "csh", "fish", fqcn.Builtin + ".sh", "ansible.posix.csh", "ansible.posix.fish"},
		instead:  "hosts must have a POSIX shell",
	}
}

// paramikoOptions outrank the loginOptions, except that the general environment variables outrank its section.
func paramikoOptions(c *record.Connection) []option {
	o := &c.Options
	return []option{
		shellType(c),
		{field: &c.Host, vars: "ansible_paramiko_host"},
		{field: &c.Port, vars: "ansible_paramiko_port", settings: "ANSIBLE_REMOTE_PARAMIKO_PORT ANSIBLE_REMOTE_PORT paramiko_connection.remote_port"},
		{field: &c.User, vars: "ansible_paramiko_user", settings: "ANSIBLE_PARAMIKO_REMOTE_USER ANSIBLE_REMOTE_USER paramiko_connection.remote_user"},
		{field: &c.Password, vars: "ansible_paramiko_pass ansible_paramiko_password", isSecret: true},
		{
			field: &c.PrivateKeyFile, vars: "ansible_paramiko_private_key_file", isPath: true,
			settings: "ANSIBLE_PARAMIKO_PRIVATE_KEY_FILE ANSIBLE_PRIVATE_KEY_FILE paramiko_connection.private_key_file",
		},
		{
			field: &c.HostKeyChecking, vars: "ansible_paramiko_host_key_checking",
			settings: "ANSIBLE_PARAMIKO_HOST_KEY_CHECKING ANSIBLE_SSH_HOST_KEY_CHECKING ANSIBLE_HOST_KEY_CHECKING paramiko_connection.host_key_checking",
		},
		{
			field: &c.Timeout, vars: "ansible_paramiko_timeout",
			settings: "ANSIBLE_PARAMIKO_TIMEOUT ANSIBLE_SSH_TIMEOUT ANSIBLE_TIMEOUT paramiko_connection.timeout",
		},
		{
			field: entry{o, "proxy_command", asText}, vars: "ansible_paramiko_proxy_command",
			settings: "ANSIBLE_PARAMIKO_PROXY_COMMAND paramiko_connection.proxy_command",
		},
		{field: entry{o, "host_key_auto_add", asFlag}, settings: "ANSIBLE_PARAMIKO_HOST_KEY_AUTO_ADD paramiko_connection.host_key_auto_add"},
	}
}
