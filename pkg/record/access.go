package record

import (
	"cmp"
	"slices"
	"strings"
)

// Access says how to reach a host and whom to be there. A zero field is left to a lower layer.
type Access struct {
	Connection Connection `json:"connection"`
	Become     Become     `json:"become,omitzero"`
}

// Connection holds Ansible's connection settings under one spelling each.
type Connection struct {
	Type            string  `json:"type,omitempty"` // such as "ssh", "local" or "docker"
	Host            string  `json:"host,omitempty"`
	Port            int     `json:"port,omitempty"`
	User            string  `json:"user,omitempty"`
	Password        string  `json:"password,omitempty"`
	PrivateKeyFile  string  `json:"private_key_file,omitempty"`
	PrivateKey      string  `json:"private_key,omitempty"` // the key's own text
	Passphrase      string  `json:"passphrase,omitempty"`
	SSHArgs         string  `json:"ssh_args,omitempty"`
	SSHCommonArgs   string  `json:"ssh_common_args,omitempty"`
	SSHExtraArgs    string  `json:"ssh_extra_args,omitempty"`
	HostKeyChecking *bool   `json:"host_key_checking,omitempty"`
	Timeout         float64 `json:"timeout,omitempty"` // seconds, for connecting
	Retries         int     `json:"retries,omitempty"` // further tries after a failed login
	Python          string  `json:"python,omitempty"`  // discovered if empty or "auto..."
	RemoteTmp       string  `json:"remote_tmp,omitempty"`
	KeepRemoteFiles *bool   `json:"keep_remote_files,omitempty"`
	Shell           string  `json:"shell,omitempty"` // starts modules and scripts, and is what become runs; "/bin/sh" if empty
	Options         Options `json:"options,omitzero"`
	// Plugin is the file of the Python plugin that serves Type, if one does. Options then hold the variables that it takes.
	Plugin string `json:"plugin,omitempty"`
}

// Become holds the settings for running as another user.
type Become struct {
	Enabled  *bool  `json:"enabled,omitempty"`
	Method   string `json:"method,omitempty"` // "sudo" if empty
	User     string `json:"user,omitempty"`   // "root" if empty
	Password string `json:"password,omitempty"`
	Exe      string `json:"exe,omitempty"`
	Flags    string `json:"flags,omitempty"`
	// AllowSameUser runs the method even when User is the one who logged in.
	AllowSameUser bool    `json:"allow_same_user,omitempty"`
	Options       Options `json:"options,omitzero"`
	Plugin        string  `json:"plugin,omitempty"` // as in Connection
}

// Or fills in what a leaves open from a lower layer.
func (a Access) Or(lower Access) Access {
	return Access{a.Connection.or(lower.Connection), a.Become.or(lower.Become)}
}

func (c Connection) or(lower Connection) Connection {
	return Connection{
		cmp.Or(c.Type, lower.Type),
		cmp.Or(c.Host, lower.Host),
		cmp.Or(c.Port, lower.Port),
		cmp.Or(c.User, lower.User),
		cmp.Or(c.Password, lower.Password),
		cmp.Or(c.PrivateKeyFile, lower.PrivateKeyFile),
		cmp.Or(c.PrivateKey, lower.PrivateKey),
		cmp.Or(c.Passphrase, lower.Passphrase),
		cmp.Or(c.SSHArgs, lower.SSHArgs),
		cmp.Or(c.SSHCommonArgs, lower.SSHCommonArgs),
		cmp.Or(c.SSHExtraArgs, lower.SSHExtraArgs),
		cmp.Or(c.HostKeyChecking, lower.HostKeyChecking),
		cmp.Or(c.Timeout, lower.Timeout),
		cmp.Or(c.Retries, lower.Retries),
		cmp.Or(c.Python, lower.Python),
		cmp.Or(c.RemoteTmp, lower.RemoteTmp),
		cmp.Or(c.KeepRemoteFiles, lower.KeepRemoteFiles),
		cmp.Or(c.Shell, lower.Shell),
		c.Options.or(lower.Options),
		cmp.Or(c.Plugin, lower.Plugin),
	}
}

func (b Become) or(lower Become) Become {
	return Become{
		cmp.Or(b.Enabled, lower.Enabled),
		cmp.Or(b.Method, lower.Method),
		cmp.Or(b.User, lower.User),
		cmp.Or(b.Password, lower.Password),
		cmp.Or(b.Exe, lower.Exe),
		cmp.Or(b.Flags, lower.Flags),
		b.AllowSameUser || lower.AllowSameUser,
		b.Options.or(lower.Options),
		cmp.Or(b.Plugin, lower.Plugin),
	}
}

// IsAccessVariable reports whether a variable of this name steers the connection, the interpreter
// or become. A host must never be able to set one by reporting it as a fact.
func IsAccessVariable(name string) bool {
	setting, ok := strings.CutPrefix(name, "ansible_")
	if !ok {
		return strings.HasPrefix(name, "discovered_interpreter_")
	}
	if strings.HasPrefix(setting, "ssh_host_key_") && setting != "ssh_host_key_checking" {
		return false // the host's public keys, from setup
	}
	family, _, _ := strings.Cut(setting, "_")
	return strings.HasSuffix(setting, "_interpreter") ||
		slices.Contains([]string{"become", "doas", "interpreter", "paramiko", "scp", "sftp", "shell", "ssh", "su", "sudo"}, family) ||
		slices.Contains([]string{
			"async_dir", "connection", "control_path", "control_path_dir", "host", "host_key_checking",
			"keep_remote_files", "module_compression", "network_os", "password", "pipelining", "playbook_python", "port",
			"private_key", "private_key_file", "private_key_passphrase", "remote_tmp", "rsync_path",
			"system_tmpdirs", "timeout", "user",
		}, setting)
}
