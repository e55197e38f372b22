// Package hostpython holds all of our Python that runs on hosts. It works on Python 3.6 and later.
package hostpython

import "embed"

// Agent is the package fleetpipe_agent: the interpreter that stays on a host. It knows nothing of Ansible.
//
//go:embed fleetpipe_agent/*.py
var Agent embed.FS
