package access

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Implied is a variable that a task can read under each of its names even though no file defines it.
// It takes the value of its other name, or else the connection's.
type Implied struct {
	Names []string
	Value func(c *record.Connection) any // returns nil if there is none
}

// ImpliedVariables lists them all. The caller must not change the list.
func ImpliedVariables() []Implied { return implied }

var implied = []Implied{
	{[]string{"ansible_connection"}, func(c *record.Connection) any { return c.Type }},
	{[]string{"ansible_module_compression"}, func(*record.Connection) any { return "ZIP_DEFLATED" }},
	{[]string{"ansible_shell_executable"}, func(c *record.Connection) any { return cmp.Or(c.Shell, "/bin/sh") }},
	{[]string{"ansible_ssh_host", "ansible_host"}, func(c *record.Connection) any { return pyvalue.OrNone(c.Host) }},
	{[]string{"ansible_ssh_user", "ansible_user"}, func(c *record.Connection) any { return pyvalue.OrNone(c.User) }},
	{[]string{"ansible_ssh_pass", "ansible_password"}, func(c *record.Connection) any { return pyvalue.OrNone(c.Password) }},
	{[]string{"ansible_ssh_port", "ansible_port"}, func(c *record.Connection) any { return pyvalue.OrNone(c.Port) }},
	{[]string{"ansible_ssh_pipelining", "ansible_pipelining"}, func(*record.Connection) any { return false }},
	{[]string{"ansible_ssh_timeout", "ansible_timeout"}, func(c *record.Connection) any { return int(c.Timeout) }},
	{
		[]string{"ansible_ssh_private_key_file", "ansible_private_key_file"},
		func(c *record.Connection) any { return pyvalue.OrNone(c.PrivateKeyFile) },
	},
}

// AlwaysRendered lists the variables that Ansible renders for every task. Of each list, the first that is defined counts.
// The caller must not change them.
func AlwaysRendered() [][]string { return alwaysRendered }

var alwaysRendered = func() [][]string {
	all := [][]string{
		{"ansible_become"}, {"ansible_become_method"}, {"ansible_become_user"}, {"ansible_become_exe"}, {"ansible_become_flags"},
		{"ansible_become_password", "ansible_become_pass"}, {"ansible_remote_tmp"},
	}
	for _, variable := range implied {
		all = append(all, variable.Names)
	}
	return all
}()

// ImpliedSettings returns what implied variables show if no keyword says otherwise: flags over Ansible's settings.
func ImpliedSettings(flags record.Access, config *ansiblecfg.Config) record.Access {
	defaults, _ := Defaults(config) // the stage that builds jobs reports a bad setting
	// As in Ansible, they do not show the timeout that is set for SSH alone.
	defaults.Connection.Timeout, _ = seconds(ansiblecfg.Defaults("timeout", "ANSIBLE_TIMEOUT", "10"), config)
	return flags.Or(defaults).Or(record.Access{Connection: record.Connection{Type: types[0].Name}})
}
