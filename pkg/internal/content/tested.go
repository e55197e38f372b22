package content

import "strings"

// IsTested reports whether our tests run against this release of ansible-core. A shortcut that relies on Ansible's
// internals is taken only if they do. Without ansible-core our own runtime is in use, which is tested.
func (in Installation) IsTested() bool {
	return in.Root == "" || strings.HasPrefix(in.Version, "2.14.") || strings.HasPrefix(in.Version, "2.20.")
}
