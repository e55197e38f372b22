package testenv

import (
	"crypto/rand"
	"flag"
	"strings"
	"testing"
)

var machines = flag.String("machines", "", "run the tests that need a Debian host, and keep its base system in this directory")

// Machine is a disposable Debian host with systemd, which a test may really change.
type Machine struct {
	// Inventory is the path of a file that names the host "machine". Its user has sudo.
	Inventory string

	t    testing.TB
	name string
}

// NewMachine boots a host with scripts/machine, and deletes it when the test ends. That takes root, and minutes for
// the first one, so the test is skipped without the flag -machines.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	if *machines == "" {
		t.Skip("this needs a Debian host: run it as root, with -machines DIR")
	}
	m := &Machine{t: t, name: "machine+" + strings.ToLower(rand.Text()[:8])}
	runScript(t, "machine", "base", *machines)
	m.Inventory = strings.TrimSpace(runScript(t, "machine", "up", *machines, m.name))
	t.Cleanup(func() { runScript(t, "machine", "down", *machines, m.name) })
	return m
}

// Shell runs a script as the host's root, without SSH, and returns its output. It must succeed.
func (m *Machine) Shell(script string) string {
	m.t.Helper()
	return runScript(m.t, "machine", "exec", *machines, m.name, "bash", "-ec", script)
}
