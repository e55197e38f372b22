// Package access holds the connection and become settings. It has one row for each connection type and each become
// method, and it alone decides which source of a setting wins: see [Resolve].
package access

import (
	"cmp"
	"os/user"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Runner is what the program that runs jobs says about access. The zero Runner says nothing.
type Runner struct {
	flags, defaults record.Access
	byType          map[string]record.Connection // by the type's first name
	byMethod        map[string]record.Become
}

// Resolve returns a job's complete settings. Each comes from the first of these that gives it:
//
//  1. the job's Access: variables, then keywords, then the flags of the program that built it
//  2. the runner's flags
//  3. the runner's Ansible settings for the become method, such as [sudo_become_plugin]
//  4. the job's Defaults, which are the builder's Ansible settings
//  5. the runner's other Ansible settings, those for the connection type first
//  6. the built-in defaults
func Resolve(job *record.Job, runner Runner) record.Access {
	given := job.Or(runner.flags)
	chosen := given.Or(job.Defaults).Or(runner.defaults)
	connection, _ := TypeOf(chosen.Connection) // what we lack is refused where it is needed
	method, _ := MethodOf(chosen.Become)
	defaults := job.Defaults.Or(record.Access{Connection: runner.byType[connection.names[0]]}).Or(runner.defaults)
	a := given.Or(record.Access{Become: runner.byMethod[method.Name]}).Or(defaults).Or(record.Access{
		Connection: record.Connection{Host: job.Delegate, RemoteTmp: "~/.ansible/tmp"},
		Become:     record.Become{User: method.user, Exe: method.exe, Flags: method.flags},
	})
	a.Connection.Type, a.Become.Method = connection.Name, method.Name
	return a
}

// IsEnabled reports whether the settings ask for another user.
func IsEnabled(as record.Become) bool {
	return as.Enabled != nil && *as.Enabled
}

// Becomes reports whether resolved settings make the become method run. It does not for the login user, as far as
// that is known: like Ansible, we do not look for it in ssh's configuration.
func Becomes(a record.Access) bool {
	if !IsEnabled(a.Become) {
		return false
	}
	if a.Connection.Plugin != "" || a.Become.User == "" { // a plugin has yet to name one of the two users
		return true
	}
	t, _ := TypeOf(a.Connection)
	login := cmp.Or(t.user, a.Connection.User)
	if t.isController {
		current, _ := user.Current()
		login = cmp.Or(current, &user.User{}).Username
	}
	return a.Become.AllowSameUser || a.Become.User != login
}
