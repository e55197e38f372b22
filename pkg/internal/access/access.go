// Package access knows the ways into a host: connection types and become methods.
package access

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Type returns the short name of a connection's type.
func Type(c record.Connection) string {
	return strings.TrimPrefix(strings.TrimPrefix(c.Type, "ansible.builtin."), "ansible.legacy.")
}

// IsLocal reports whether a connection leads to this machine without SSH.
func IsLocal(c record.Connection) bool {
	return Type(c) == "local"
}
