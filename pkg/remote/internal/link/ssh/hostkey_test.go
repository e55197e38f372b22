package ssh

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
)

func fingerprint(s *testenv.Server, key string) string {
	return strings.Fields(s.Run("ssh-keygen", "-l", "-f", key+".pub"))[1]
}

func TestKnownHostsEntries(t *testing.T) {
	s := testenv.NewServer(t)
	s.Keygen("host_rsa", "-t", "rsa", "-b", "2048")
	s.Keygen("host_ecdsa", "-t", "ecdsa")
	s.Keygen("other")
	s.Start("HostKey "+s.Path("host_rsa"), "HostKey "+s.Path("host_ecdsa"))
	key, other, shown := s.Read("host_ed25519.pub"), s.Read("other.pub"), fingerprint(s, "host_ed25519")
	for _, c := range []struct {
		name, file, args string
		refusal          []string
	}{
		{name: "only by RSA", file: s.Name() + " " + s.Read("host_rsa.pub")},
		{name: "only by ECDSA", file: s.Name() + " " + s.Read("host_ecdsa.pub")},
		{name: "among junk", file: "# note\nnonsense\nx ssh-rsa !!!\n@later x y z\n|1|bad ssh-rsa AAAA\nweb," + s.Name() + " " + key},
		{name: "by pattern", file: "[127.0.?.*]:* " + key},
		{name: "without the port", file: "127.0.0.1 " + key},
		{name: "beside an old key", file: s.Name() + " " + other + s.Name() + " " + key},
		{name: "by alias", file: "web " + key, args: "-o HostKeyAlias=web"},
		{name: "on localhost", args: "-o NoHostAuthenticationForLocalhost=yes"},
		{name: "unknown", refusal: []string{"is unknown", shown, "accept-new"}},
		{name: "negated", file: "*,!*127.0.0.1* " + key, refusal: []string{"is unknown"}},
		{name: "other key on port 22", file: "127.0.0.1 " + other, refusal: []string{"is unknown"}},
		{name: "changed", file: "\n" + s.Name() + " " + other, refusal: []string{"has changed", shown, "known_hosts:2", "ssh-keygen"}},
		{name: "changed, accept-new", file: s.Name() + " " + other, args: "-o StrictHostKeyChecking=accept-new", refusal: []string{"has changed"}},
		{name: "revoked", file: s.Name() + " " + key + "@revoked * " + key, refusal: []string{"revoked", shown, "known_hosts:2"}},
		{name: "revoked, unchecked", file: "@revoked * " + key, args: "-o StrictHostKeyChecking=no", refusal: []string{"revoked"}},
		{name: "RevokedHostKeys", file: s.Name() + " " + key, args: "-o RevokedHostKeys=host_ed25519.pub", refusal: []string{"revoked"}},
		{name: "RevokedHostKeys missing", file: s.Name() + " " + key, args: "-o RevokedHostKeys=gone", refusal: []string{"RevokedHostKeys"}},
		{name: "short", file: s.Name() + " " + s.Read("host_rsa.pub"), args: "-o RequiredRSASize=3072", refusal: []string{"RequiredRSASize"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s.Write("known_hosts", c.file)
			if client := newClient(t, s.Dir); c.refusal == nil {
				client.getsIn(to(s, c.args))
			} else {
				_ = client.isRefused(to(s, c.args), c.refusal...)
			}
			if s.Read("known_hosts") != c.file {
				t.Error("known_hosts was changed")
			}
		})
	}
}

func TestHashedAndGlobalFiles(t *testing.T) {
	s := testenv.NewServer(t).Start()
	s.Run("ssh-keygen", "-H", "-f", "known_hosts")
	hashed := s.Read("known_hosts")
	contains(t, hashed, "|1|")
	newClient(t, s.Dir).getsIn(to(s))

	s.Write("known_hosts", "")
	s.Write("etc/ssh_known_hosts", hashed)
	newClient(t, s.Dir).getsIn(to(s))
}

func TestHostCertificates(t *testing.T) {
	for _, c := range []struct {
		name, extra string
		sign        []string
		refusal     string
	}{
		{name: "valid", sign: []string{"-n", "127.0.0.1"}},
		{name: "for another host", sign: []string{"-n", "db"}, refusal: "certificate is not valid"},
		{name: "expired", sign: []string{"-n", "127.0.0.1", "-V", "-2w:-1w"}, refusal: "expired"},
		{name: "authority revoked", sign: []string{"-n", "127.0.0.1"}, extra: "@revoked * ", refusal: "revoked"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := testenv.NewServer(t)
			s.Run("ssh-keygen", slices.Concat([]string{"-s", s.Keygen("ca"), "-h", "-I", "host"}, c.sign, []string{"host_ed25519.pub"})...)
			s.Start("HostCertificate " + s.Path("host_ed25519-cert.pub"))
			newClient(t, s.Dir).getsIn(to(s)) // the plain key on file will do

			file := "@cert-authority 127.0.0.* " + s.Read("ca.pub")
			if c.extra != "" {
				file += c.extra + s.Read("ca.pub")
			}
			s.Write("known_hosts", file)
			if c.refusal == "" {
				newClient(t, s.Dir).getsIn(to(s))
			} else {
				_ = newClient(t, s.Dir).isRefused(to(s), c.refusal)
			}
		})
	}
}

func TestAcceptNewWritesOneLineThatSSHReads(t *testing.T) {
	s := testenv.NewServer(t).Start()
	for _, hash := range []string{"no", "yes"} {
		s.Write("known_hosts", "# no newline")
		connection := to(s, "-o StrictHostKeyChecking=accept-new -o HashKnownHosts="+hash)
		if err := errors.Join(newClient(t, s.Dir).dialAll(connection, connection, connection)...); err != nil {
			t.Fatal(err)
		}
		file := s.Read("known_hosts")
		if strings.Count(file, "\n") != 2 || strings.Contains(file, "127.0.0.1") != (hash == "no") {
			t.Errorf("known_hosts is %q", file)
		}
		contains(t, s.Run("ssh-keygen", "-l", "-F", s.Name(), "-f", "known_hosts"), fingerprint(s, "host_ed25519"))
	}
}

func TestCheckingOffTrustsNothingForLater(t *testing.T) {
	s := testenv.NewServer(t).Start()
	s.Write("known_hosts", "")
	c, unchecked := newClient(t, s.Dir), to(s, "-o StrictHostKeyChecking=yes")
	unchecked.HostKeyChecking = new(false)
	c.getsIn(unchecked)
	_ = c.isRefused(to(s), "is unknown")

	s.Write("known_hosts", s.Name()+" "+s.Read("client.pub"))
	c = newClient(t, s.Dir)
	c.getsIn(unchecked)
	contains(t, c.log.String(), "has changed")
}

func TestUnknownHostIsAskedAboutOnce(t *testing.T) {
	s := testenv.NewServer(t).Start()
	s.Write("known_hosts", "")
	_ = newClient(t, s.Dir).answering().isRefused(to(s, "-o BatchMode=yes"), "is unknown")
	_ = newClient(t, s.Dir).answering().isRefused(to(s, "-o StrictHostKeyChecking=yes"), "is unknown")
	for _, answer := range []string{"no", "yes"} {
		c := newClient(t, s.Dir).answering(answer)
		for _, err := range c.dialAll(to(s), to(s), to(s)) {
			if (err == nil) != (answer == "yes") {
				t.Errorf("after %q: %v", answer, err)
			}
		}
		contains(t, c.questions[0], fingerprint(s, "host_ed25519"))
	}
	newClient(t, s.Dir).getsIn(to(s))
}

func TestAlgorithmOptions(t *testing.T) {
	s := testenv.NewServer(t)
	s.Keygen("host_rsa", "-t", "rsa", "-b", "2048")
	s.Start("HostKey "+s.Path("host_rsa"), "HostKeyAlgorithms ssh-rsa", "KexAlgorithms diffie-hellman-group14-sha1", "Ciphers aes128-cbc", "RekeyLimit 16K")
	s.Write("known_hosts", s.Name()+" "+s.Read("host_rsa.pub"))
	c, old := newClient(t, s.Dir), "-o KexAlgorithms=+diffie-hellman-group14-sha1 -c ^aes*-cbc"
	_ = c.isRefused(to(s), "no key exchange algorithm in common", "diffie-hellman-group14-sha1")
	_ = c.isRefused(to(s, old), "no host key algorithm in common")
	_ = c.isRefused(to(s, "-o Ciphers=-*"), "Ciphers leaves none")
	l := c.dial(to(s, old, "-o HostKeyAlgorithms=ssh-rsa"))
	if got := run(t, l, link.Command{Line: "head -c 100000 /dev/zero"}, ""); len(got.stdout) != 100000 {
		t.Errorf("%d bytes came through the changes of key", len(got.stdout))
	}
}
