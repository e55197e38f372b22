// Package ownruntime holds the Python that stands in for ansible-core on a controller without it:
// the common parts of AnsibleModule, and the ping and command modules.
package ownruntime

import (
	"embed"
	"io/fs"
)

//go:embed ansible/*.py ansible/*/*.py ansible/*/*/*.py ansible/*/*/*/*.py
var sources embed.FS

// FS returns the sources, laid out as the inside of Ansible's own package folder.
func FS() fs.FS {
	tree, _ := fs.Sub(sources, "ansible") // it fails only on a malformed name
	return tree
}
