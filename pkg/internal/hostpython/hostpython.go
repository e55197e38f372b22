// Package hostpython holds all of our Python that runs on hosts. It works on Python 3.6 and later.
package hostpython

import (
	"embed"
	"encoding/base64"
	"io/fs"
	"strconv"
	"strings"
)

// Agent is the package fleetpipe_agent: the interpreter that stays on a host. It knows nothing of Ansible.
//
//go:embed fleetpipe_agent/*.py
var Agent embed.FS

// Launcher is the package fleetpipe_payload, which goes into each zip. It runs Ansible's modules, and the host's half
// of actions. It knows nothing of the wire.
//
//go:embed fleetpipe_payload/*.py fleetpipe_payload/shortcuts/*.py
var Launcher embed.FS

//go:embed ansible/*.py ansible/*/*.py ansible/*/*/*.py ansible/*/*/*/*.py
var ownRuntime embed.FS

// OwnRuntime stands in for ansible-core on a controller without it: the common parts of AnsibleModule, and the ping
// and command modules. It is laid out as the inside of Ansible's package directory.
func OwnRuntime() fs.FS {
	tree, _ := fs.Sub(ownRuntime, "ansible") // it fails only on a malformed name
	return tree
}

//go:embed standalone.py
var standalone string

// Standalone returns a Python program that holds a job, as JSON, and its zip if it has one.
func Standalone(job, zip []byte) []byte {
	return []byte(strings.NewReplacer(
		`"@JOB@"`, strconv.QuoteToASCII(string(job)), // what Go quotes in ASCII, Python reads alike
		"@ZIP@", base64.StdEncoding.EncodeToString(zip),
	).Replace(standalone))
}
