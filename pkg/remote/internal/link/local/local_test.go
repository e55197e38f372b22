package local

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

func TestIdentityIsTheCallersDirAndEnvironment(t *testing.T) {
	identity := func(dir string, env ...string) string {
		id, _ := NewDriver(env, dir).Identity(t.Context(), record.Connection{})
		return id
	}
	base := identity("/a", "A=1", "B=2")
	if identity("/a", "B=2", "A=1") != base {
		t.Error("the order of variables counts")
	}
	if identity("/b", "A=1", "B=2") == base || identity("/a", "A=1 B=2") == base {
		t.Error("another caller has the same identity")
	}
}
