package payload

import "github.com/fleetpipe/fleetpipe/pkg/internal/content"

// Installation is the ansible-core that supplies the modules. It is zero if there is none.
type Installation struct {
	Root    string // the folder of the ansible package
	Version string
}

// FindInstallation returns the ansible-core that a [Builder] would use for a value of [Options.AnsibleRoot].
func FindInstallation(ansibleRoot string) (Installation, error) {
	index, err := content.Open(content.Options{AnsibleRoot: ansibleRoot})
	if err != nil {
		return Installation{}, err
	}
	return Installation{index.Root, index.Version}, nil
}
