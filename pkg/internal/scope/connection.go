package scope

import (
	"cmp"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// connectionVariable is a setting that a task can read under each of its names even though no
// file defines it. It takes the value of its other name, or else the connection's.
type connectionVariable struct {
	names    []string
	fallback func(c *record.Connection) any // nil if there is none
}

var connectionVariables = []connectionVariable{
	{[]string{"ansible_connection"}, func(c *record.Connection) any { return c.Type }},
	{[]string{"ansible_module_compression"}, func(*record.Connection) any { return "ZIP_DEFLATED" }},
	{[]string{"ansible_shell_executable"}, func(*record.Connection) any { return "/bin/sh" }},
	{[]string{"ansible_ssh_host", "ansible_host"}, func(c *record.Connection) any { return unlessZero(c.Host) }},
	{[]string{"ansible_ssh_user", "ansible_user"}, func(c *record.Connection) any { return unlessZero(c.User) }},
	{[]string{"ansible_ssh_pass", "ansible_password"}, func(c *record.Connection) any { return unlessZero(c.Password) }},
	{[]string{"ansible_ssh_port", "ansible_port"}, func(c *record.Connection) any { return unlessZero(c.Port) }},
	{[]string{"ansible_ssh_pipelining", "ansible_pipelining"}, func(*record.Connection) any { return false }},
	{[]string{"ansible_ssh_timeout", "ansible_timeout"}, func(c *record.Connection) any { return int(c.Timeout) }},
	{
		[]string{"ansible_ssh_private_key_file", "ansible_private_key_file"},
		func(c *record.Connection) any { return unlessZero(c.PrivateKeyFile) },
	},
}

func unlessZero[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

// configuredAccess reads the connection's defaults from Ansible's settings.
func configuredAccess(config *ansiblecfg.Config) record.Access {
	// The stage that connects reports a setting that is not a number.
	port, _ := config.Int(ansiblecfg.Defaults("remote_port", "ANSIBLE_REMOTE_PORT", "0"))
	timeout, _ := config.Float(ansiblecfg.Defaults("timeout", "ANSIBLE_TIMEOUT", "10"))
	return record.Access{Connection: record.Connection{
		Type:           config.String(ansiblecfg.Defaults("transport", "ANSIBLE_TRANSPORT", "ssh")),
		User:           config.String(ansiblecfg.Defaults("remote_user", "ANSIBLE_REMOTE_USER", "")),
		PrivateKeyFile: config.Path(ansiblecfg.Defaults("private_key_file", "ANSIBLE_PRIVATE_KEY_FILE", "")),
		Port:           port,
		Timeout:        timeout,
	}}
}

// fallbacks is the lowest rung of a task's stack.
type fallbacks struct {
	scope  *Scope
	access *record.Access
}

// Lookup implements [jinja.Scope].
func (f fallbacks) Lookup(name string) (jinja.Variable, bool) {
	i := slices.IndexFunc(connectionVariables, func(v connectionVariable) bool { return slices.Contains(v.names, name) })
	if i < 0 {
		return jinja.Variable{}, false
	}
	for _, alias := range connectionVariables[i].names {
		if variable, at := f.scope.stack.find(alias, setsAccess); at >= 0 {
			return variable, true
		}
	}
	connection := f.access.Connection
	if !f.scope.host.standsForGroup {
		connection.Host = cmp.Or(connection.Host, f.scope.host.address())
	}
	if name != "ansible_host" {
		f.scope.trace.readFlags = true
	}
	v := connectionVariables[i].fallback(&connection)
	return jinja.Variable{Value: v, Data: true, Secret: v != nil && v == connection.Password}, v != nil
}

// Names implements [jinja.Scope].
func (f fallbacks) Names() []string {
	var names []string
	for _, variable := range connectionVariables {
		names = append(names, variable.names...)
	}
	return definedAmong(f, names...)
}

// setsAccess tells the ranks that may say how a host is reached.
func setsAccess(r rank) bool {
	return r != rankFallback && r != rankFacts
}
