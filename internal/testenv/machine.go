package testenv

import (
	"crypto/rand"
	"flag"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var machines = flag.String("machines", "", "run the tests that need a Debian host, and keep its base system in this folder")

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
	m.script("base")
	m.Inventory = strings.TrimSpace(m.script("up", m.name))
	t.Cleanup(func() { m.script("down", m.name) })
	return m
}

// Shell runs a script as the host's root, without SSH, and returns its output. It must succeed.
func (m *Machine) Shell(script string) string {
	m.t.Helper()
	return m.script("exec", m.name, "bash", "-ec", script)
}

func (m *Machine) script(verb string, words ...string) string {
	m.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(Root(m.t), "scripts", "machine"), append([]string{verb, *machines}, words...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("machine %s %q: %v\n%s%s", verb, words, err, out, &stderr)
	}
	return string(out)
}
