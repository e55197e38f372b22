package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Type is a connection type.
type Type struct {
	// Name is how records spell the type. It also names the link driver in package remote.
	Name string
	// isController says that commands run on this machine, as this user and in the playbook's directory.
	isController bool
	// logsIn says that the type takes the loginOptions.
	logsIn bool
	user   string // whom commands run as, if that is fixed

	names   []string // by which Ansible knows the plugin
	options func(*record.Connection) []option
}

// types has the default first.
var types = []Type{
	{Name: "ssh", names: []string{"ssh", "smart"}, logsIn: true, options: sshOptions},
	{Name: "ssh", names: []string{"paramiko", "paramiko_ssh"}, logsIn: true, options: paramikoOptions},
	{Name: "local", names: []string{"local"}, isController: true, options: localOptions},
	{Name: "docker", names: []string{"docker", "community.docker.docker", "community.general.docker"}, options: dockerOptions},
	{Name: "podman", names: []string{"podman", "containers.podman.podman"}, options: podmanOptions},
	{Name: "kubectl", names: []string{"kubectl", "kubernetes.core.kubectl", "community.kubernetes.kubectl"}, options: kubectlOptions},
	{Name: "chroot", names: []string{"chroot", "community.general.chroot"}, user: "root", options: chrootOptions},
}

// TypeOf returns a connection's type. For one that we lack, it returns the bare name and an error.
func TypeOf(c record.Connection) (Type, error) {
	if c.Plugin != "" {
		return Type{Name: c.Type, names: []string{c.Plugin}, options: pluginOptions}, nil
	}
	name := fqcn.Short(cmp.Or(c.Type, types[0].Name))
	var known []string
	for _, t := range types {
		if slices.Contains(t.names, name) {
			return t, nil
		}
		known = append(known, t.Name)
	}
	lacking := Type{Name: c.Type, names: []string{c.Type}, options: func(*record.Connection) []option { return nil }}
	return lacking, unsupported("the connection type "+c.Type, slices.Compact(known))
}

func unsupported(what string, known []string) error {
	last := len(known) - 1
	return diag.WithHint(fmt.Errorf("%s is not supported", what), "use "+strings.Join(known[:last], ", ")+" or "+known[last])
}

// Check refuses resolved settings with a connection type that we lack, or with an option that we cannot honour.
func Check(c record.Connection) error {
	t, err := TypeOf(c)
	if err != nil || c.Options == (record.Options{}) {
		return err
	}
	for _, o := range t.options(&c) {
		if err := o.check(); err != nil {
			return err
		}
	}
	return nil
}

// IsController reports whether a connection's commands run on this machine, as this user and in the playbook's
// directory.
func IsController(c record.Connection) bool {
	t, _ := TypeOf(c)
	return t.isController
}

// LogsIn reports whether a connection is an SSH login, rather than a program on this machine.
func LogsIn(c record.Connection) bool {
	t, _ := TypeOf(c)
	return t.logsIn
}

const shellSettings = "ANSIBLE_EXECUTABLE defaults.executable"

// connectionOptions are those of every type.
func connectionOptions(c *record.Connection) []option {
	return []option{
		{field: &c.Type, vars: "ansible_connection", settings: "ANSIBLE_TRANSPORT defaults.transport"},
		{field: &c.Python, vars: "ansible_python_interpreter", settings: "ANSIBLE_PYTHON_INTERPRETER defaults.interpreter_python"},
		{field: &c.Shell, vars: "ansible_shell_executable", settings: shellSettings},
		{field: &c.RemoteTmp, vars: "ansible_remote_tmp", settings: "ANSIBLE_REMOTE_TMP ANSIBLE_REMOTE_TEMP defaults.remote_tmp"},
		{field: &c.KeepRemoteFiles, settings: "ANSIBLE_KEEP_REMOTE_FILES defaults.keep_remote_files"},
	}
}

// localOptions has the shell that stands in for a login shell. As in Ansible, no variable changes it.
func localOptions(c *record.Connection) []option {
	return []option{{field: entry{&c.Options, "executable", asText}, settings: shellSettings}}
}
