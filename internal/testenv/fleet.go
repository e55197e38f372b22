package testenv

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Hosts is a real sshd on loopback that plays several hosts, each with its own key and home.
type Hosts struct {
	Dir        string
	Inventory  string
	KnownHosts string
	SSHConfig  string
	User       string
	Port       int
	Names      []string
}

// Fleet starts n hosts with scripts/fleet, and stops them when the test ends.
func Fleet(t testing.TB, n int) *Hosts {
	t.Helper()
	Need(t, "sshd")
	Need(t, "ssh-keygen")
	dir := TempDir(t)
	runScript(t, "fleet", "up", dir, strconv.Itoa(n))
	t.Cleanup(func() { runScript(t, "fleet", "down", dir) })
	account, err := user.Current()
	check(t, err)
	hosts := &Hosts{
		Dir:        dir,
		Inventory:  filepath.Join(dir, "hosts.ini"),
		KnownHosts: filepath.Join(dir, "known_hosts"),
		SSHConfig:  filepath.Join(dir, "ssh_config"),
		User:       account.Username,
	}
	known, _ := os.ReadFile(hosts.KnownHosts)
	if _, err := fmt.Sscanf(string(known), "[127.0.0.1]:%d", &hosts.Port); err != nil {
		t.Fatalf("%s names no port: %v", hosts.KnownHosts, err)
	}
	for i := range n {
		hosts.Names = append(hosts.Names, fmt.Sprintf("h%03d", i+1))
	}
	return hosts
}

// Key returns the path of a host's private key.
func (h *Hosts) Key(name string) string {
	return filepath.Join(h.Dir, "keys", name)
}

// Home returns a host's home directory.
func (h *Hosts) Home(name string) string {
	return filepath.Join(h.Dir, "home", name)
}

// Logins counts the connections that sshd has accepted so far.
func (h *Hosts) Logins() int {
	log, _ := os.ReadFile(filepath.Join(h.Dir, "sshd.log"))
	return strings.Count(string(log), "Accepted ")
}

// Connection returns the settings that the inventory gives a host.
func (h *Hosts) Connection(name string) record.Connection {
	return record.Connection{
		Type:           "ssh",
		Host:           "127.0.0.1",
		Port:           h.Port,
		User:           h.User,
		PrivateKeyFile: h.Key(name),
		SSHCommonArgs:  "-F " + h.SSHConfig + " -o UserKnownHostsFile=" + h.KnownHosts,
		Python:         "/usr/bin/python3",
		RemoteTmp:      filepath.Join(h.Home(name), ".ansible", "tmp"),
		Timeout:        60, // the machine that runs the tests may be very busy
	}
}
