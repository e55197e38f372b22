package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// OnEachRelease runs a test with the bin folder of ansible-core 2.20, of one before 2.19, and of
// each that FLEETPIPE_TEST_RELEASES lists.
func OnEachRelease(t *testing.T, test func(t *testing.T, bin string)) {
	t.Run("2.20", func(t *testing.T) { test(t, Ansible(t)) })
	t.Run("old", func(t *testing.T) { test(t, OldAnsible(t)) })
	for _, bin := range filepath.SplitList(os.Getenv("FLEETPIPE_TEST_RELEASES")) {
		t.Run(filepath.Base(filepath.Dir(bin)), func(t *testing.T) { test(t, bin) })
	}
}
