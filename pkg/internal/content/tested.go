package content

import (
	"log/slog"
	"slices"
)

// OldestMinor is the first release of ansible-core whose internals we know: 14 for 2.14.
const OldestMinor = 14

// testedMinors are the releases that the tests have passed on, given in FLEETPIPE_TEST_RELEASES.
var testedMinors = []int{OldestMinor, 15, 16, 17, 18, 19, 20, 21}

// IsTested reports whether our tests run against this release of ansible-core. A shortcut that relies on Ansible's
// internals is taken only if they do. Without ansible-core our own runtime is in use, which is tested.
func (in Installation) IsTested() bool {
	return in.Root == "" || slices.Contains(testedMinors, in.Minor())
}

// WarnIfUntested is for code that is about to use the release's modules or plugins. It warns once.
func (x *Index) WarnIfUntested(log *slog.Logger) {
	if !x.IsTested() {
		x.untested.Do(func() {
			log.Warn("fleetpipe has not been tested with ansible-core "+x.Version,
				"hint", "if a module or plugin misbehaves, name ansible-core 2.20 with --ansible-root")
		})
	}
}
