package ssh

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/keyfile"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

func locked(s *testenv.Server, name string, flags ...string) string {
	return s.Keygen(name, append([]string{"-N", "open sesame", "-a", "1"}, flags...)...)
}

func TestKeyFiles(t *testing.T) {
	s := testenv.NewServer(t)
	keys := []string{s.Keygen("rsa", "-t", "rsa", "-b", "2048"), s.Keygen("pem", "-t", "ecdsa", "-m", "PEM"), s.Keygen("a key")}
	for _, key := range keys {
		s.Authorize(key)
	}
	s.Keygen("stranger")
	s.Start()
	c := newClient(t, s.Dir)
	for _, key := range keys {
		c.getsIn(withKey(to(s), key))
	}
	c.getsIn(withKey(to(s), "~/client"))
	c.getsIn(withKey(to(s, "-i client"), "stranger"))
	inline := withKey(to(s), "")
	inline.PrivateKey = s.Read("client")
	c.getsIn(inline)

	_ = c.isRefused(withKey(to(s), "stranger"), "permission denied (publickey)", "keys offered: 1")
	_ = c.isRefused(withKey(to(s), "gone"), "gone: no such file")
	_ = c.isRefused(withKey(to(s), "sshd_config"), "sshd_config is not a private key")
	_ = c.isRefused(to(s, "-o PubkeyAuthentication=no"), "keys offered: 0")
	_ = c.isRefused(to(s, "-o PubkeyAcceptedAlgorithms=rsa*"), "PubkeyAcceptedAlgorithms")
	if c.log.Len() > 0 {
		t.Errorf("warnings: %s", &c.log)
	}
	if err := os.Chmod(s.Path("client"), 0o644); err != nil {
		t.Fatal(err)
	}
	c = newClient(t, s.Dir)
	c.getsIn(to(s))
	contains(t, c.log.String(), "others may read")
}

func TestEverythingFromTheHomeDir(t *testing.T) {
	s := testenv.NewServer(t)
	s.Start("Banner " + s.Write("banner", "Welcome\n"))
	s.Write(".ssh/id_ed25519", s.Read("client"))
	s.Write(".ssh/known_hosts", s.Read("known_hosts"))
	s.Write(".ssh/config", fmt.Sprintf("Host web\n HostName 127.0.0.1\n Port %d\n ForwardX11 yes\n", s.Port))
	c, web := newClient(t, s.Dir), record.Connection{Host: "web", Timeout: 60}
	c.getsIn(web)
	web.User = s.User
	c.getsIn(web)
	if n := strings.Count(c.log.String(), "config:4: ssh option ForwardX11"); n != 1 {
		t.Errorf("%d warnings: %s", n, &c.log)
	}
}

func TestPassphrases(t *testing.T) {
	s := testenv.NewServer(t)
	s.Authorize(locked(s, "new"))
	s.Authorize(locked(s, "old", "-t", "ecdsa", "-m", "PEM"))
	locked(s, "stranger")
	s.Start()
	if err := os.Remove(s.Path("old.pub")); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"new", "old"} {
		connection := withKey(to(s), key)
		_ = newClient(t, s.Dir).isRefused(connection, key+" needs a passphrase", "no terminal")
		c := newClient(t, s.Dir).answering("typo", "open sesame")
		if err := errors.Join(c.dialAll(connection, connection, connection)...); err != nil {
			t.Error(err)
		}
		connection.Passphrase = "typo"
		_ = c.isRefused(connection, "wrong passphrase")
		connection.Passphrase = "open sesame"
		c.getsIn(connection)
	}
	// Nobody is asked about a key that the server would not take.
	newClient(t, s.Dir).answering().getsIn(withKey(to(s, "-i client"), "stranger"))
}

func TestTypingDoesNotCountAgainstTheTimeout(t *testing.T) {
	expired := make(chan struct{})
	a := &attempt{host: &sshconfig.Host{}, dialer: NewDialer(Options{})}
	synctest.Test(t, func(t *testing.T) {
		a.dialer.options.Prompt = func(string, bool) (string, error) {
			time.Sleep(time.Hour)
			return "", nil
		}
		began := time.Now()
		var took time.Duration
		a.clock = startClock(10*time.Second, func() { took = time.Since(began); close(expired) })
		time.Sleep(4 * time.Second)
		_, _ = a.ask(t.Context(), "Passphrase: ", true)
		time.Sleep(time.Minute)
		if <-expired; took != time.Hour+10*time.Second {
			t.Errorf("the clock ran out after %v", took)
		}
	})
}

func TestAgent(t *testing.T) {
	s := testenv.NewServer(t)
	s.Authorize(s.Keygen("rsa", "-t", "rsa", "-b", "2048"))
	s.Start("MaxAuthTries 3")
	socket := s.StartAgent(s.Keygen("k1"), "rsa", s.Keygen("k2"), s.Keygen("k3"), s.Keygen("k4"), "client")
	s.Run("ssh-keygen", "-p", "-a", "1", "-N", "open sesame", "-f", "client")
	c := newClient(t, s.Dir, "SSH_AUTH_SOCK="+socket).answering()
	c.getsIn(withKey(to(s), ""))
	c.getsIn(to(s, "-o IdentitiesOnly=yes")) // locked, but the agent has it
	c.getsIn(withKey(to(s, "-o IdentitiesOnly=yes"), "client.pub"))
	_ = c.isRefused(withKey(to(s, "-o IdentitiesOnly=yes"), "k1"), "keys offered: 1")
	_ = c.isRefused(withKey(to(s, "-o IdentityAgent=none"), ""), "keys offered: 0")
	_ = c.isRefused(withKey(to(s, "-i k2 -i k3 -i k4"), "k1"), "Too many authentication failures")
	_ = c.isRefused(withKey(to(s, "-o IdentityAgent=gone"), ""), "the agent did not answer")
	newClient(t, s.Dir).getsIn(withKey(to(s, "-o IdentityAgent=~/agent"), ""))
}

func TestAgentForwardingOnlyOnRequest(t *testing.T) {
	s := testenv.NewServer(t).Start()
	c := newClient(t, s.Dir, "SSH_AUTH_SOCK="+s.StartAgent("client"))
	list := link.Command{Line: "ssh-add -l"}
	l := c.dial(to(s, "-A"))
	for range 2 {
		contains(t, run(t, l, list, "").stdout, fingerprint(s, "client"))
	}
	if got := run(t, c.dial(to(s)), list, ""); got.status == 0 {
		t.Errorf("the agent was forwarded unasked: %+v", got)
	}
	s.Write("changed", s.Name()+" "+s.Read("client.pub"))
	if got := run(t, c.dial(to(s, "-A -o StrictHostKeyChecking=no -o UserKnownHostsFile=changed")), list, ""); got.status == 0 {
		t.Errorf("the agent was forwarded to a host whose key has changed: %+v", got)
	}
}

func TestUserCertificates(t *testing.T) {
	s := testenv.NewServer(t)
	s.Keygen("ca")
	for _, key := range []string{s.Keygen("ed"), s.Keygen("rsa", "-t", "rsa", "-b", "2048"), s.Keygen("moved")} {
		s.Run("ssh-keygen", "-s", "ca", "-I", key, "-n", s.User, key+".pub")
	}
	if err := os.Rename(s.Path("moved-cert.pub"), s.Path("elsewhere")); err != nil {
		t.Fatal(err)
	}
	s.Start("TrustedUserCAKeys " + s.Path("ca.pub"))
	c := newClient(t, s.Dir)
	c.getsIn(withKey(to(s), "ed"))
	c.getsIn(withKey(to(s), "rsa"))
	_ = c.isRefused(withKey(to(s), "moved"), "permission denied")
	c.getsIn(withKey(to(s, "-o CertificateFile=elsewhere"), "moved"))
	newClient(t, s.Dir, "SSH_AUTH_SOCK="+s.StartAgent("rsa")).getsIn(withKey(to(s), ""))
}

func TestTwoKeysInARow(t *testing.T) {
	s := testenv.NewServer(t)
	s.Authorize(s.Keygen("second"))
	s.Start("AuthenticationMethods publickey,publickey")
	_ = newClient(t, s.Dir).isRefused(to(s), "permission denied")
	newClient(t, s.Dir).getsIn(to(s, "-i second"))
}

func TestEveryWrongPassphraseForAnOldKeyIsCalledSo(t *testing.T) {
	s := testenv.NewServer(t)
	locked(s, "old", "-t", "ecdsa", "-m", "PEM")
	key := parsePrivateKey("old", []byte(s.Read("old")))
	for guess := range 5000 { // one in 256 gives valid padding
		if _, err := key.decrypt(strconv.Itoa(guess)); !errors.Is(err, keyfile.ErrWrongPassphrase) {
			t.Fatalf("guess %d gave %v", guess, err)
		}
	}
}

func TestIdentity(t *testing.T) {
	s := testenv.NewServer(t)
	s.Port = 2222
	identity := func(c record.Connection, env ...string) string {
		id, err := newClient(t, s.Dir, env...).Identity(t.Context(), c)
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	edited := func(edit func(*record.Connection)) record.Connection {
		c := to(s)
		edit(&c)
		return c
	}
	base := identity(to(s))
	same := edited(func(c *record.Connection) { c.Timeout, c.PrivateKeyFile, c.Python = 5, "client", "python3" })
	if identity(same, "UNRELATED=1") != base {
		t.Error("the same login has another identity")
	}
	seen := map[string]string{base: "the base"}
	differs := func(name, id string) {
		if other, ok := seen[id]; ok {
			t.Errorf("%s has the identity of %s", name, other)
		}
		seen[id] = name
	}
	for name, c := range map[string]record.Connection{
		"host":        edited(func(c *record.Connection) { c.Host = "localhost" }),
		"port":        edited(func(c *record.Connection) { c.Port++ }),
		"user":        edited(func(c *record.Connection) { c.User = "other" }),
		"password":    edited(func(c *record.Connection) { c.Password = "x" }),
		"inline key":  edited(func(c *record.Connection) { c.PrivateKey = "x" }),
		"passphrase":  edited(func(c *record.Connection) { c.Passphrase = "x" }),
		"no checking": edited(func(c *record.Connection) { c.HostKeyChecking = new(false) }),
		"key":         withKey(to(s), "other"),
		"known hosts": to(s, "-o UserKnownHostsFile=other"),
		"jump":        to(s, "-J bastion"),
	} {
		differs(name, identity(c))
	}
	differs("agent", identity(to(s), "SSH_AUTH_SOCK=agent"))
	s.Write("client", "replaced")
	differs("replaced key", identity(to(s)))
	s.Write("known_hosts", "@revoked * "+s.Read("host_ed25519.pub"))
	differs("revoked host key", identity(to(s)))
}

func TestFilesWrittenDuringTheRunAreSeen(t *testing.T) {
	s := testenv.NewServer(t).Start()
	known := s.Read("known_hosts")
	s.Write("known_hosts", "")
	c, connection := newClient(t, s.Dir), withKey(to(s), "later")
	before, _ := c.Identity(t.Context(), connection)
	_ = c.isRefused(connection, "is unknown")
	s.Write("known_hosts", known)
	_ = c.isRefused(connection, "later: no such file")
	s.Write("later", s.Read("client"))
	c.getsIn(connection)
	if after, _ := c.Identity(t.Context(), connection); after != before {
		t.Error("the identity changed in mid-run")
	}
	s.Write(".ssh/config", hostBlock("localhost", s))
	c.getsIn(record.Connection{Host: "localhost", Timeout: 60})
}
