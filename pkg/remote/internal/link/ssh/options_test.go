package ssh

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

func withOption(c record.Connection, name string, v any) record.Connection {
	c.Options, _ = c.Options.With(name, v)
	return c
}

func program(t *testing.T, s *testenv.Server, name, script string) string {
	if err := os.Chmod(s.Write(name, "#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return s.Path(name)
}

func TestAskpass(t *testing.T) {
	s := testenv.NewServer(t)
	s.Authorize(s.Keygen("locked", "-a", "1", "-N", "sesame"))
	web := withKey(to(s.Start()), "locked")
	askpass := "SSH_ASKPASS=" + program(t, s, "askpass", `case $1 in "Enter passphrase for key '$HOME/locked': ") echo sesame;; esac`)
	newClient(t, s.Dir, askpass, "SSH_ASKPASS_REQUIRE=force").answering().getsIn(web)
	newClient(t, s.Dir, askpass, "DISPLAY=:0", "SSH_ASKPASS_REQUIRE=prefer").answering().getsIn(web)
	newClient(t, s.Dir, askpass, "DISPLAY=:0").getsIn(web)
	_ = newClient(t, s.Dir, askpass, "DISPLAY=:0").answering("").isRefused(web, "no passphrase was given")
	_ = newClient(t, s.Dir, askpass).isRefused(web, "no terminal")
	_ = newClient(t, s.Dir, askpass, "DISPLAY=:0", "SSH_ASKPASS_REQUIRE=never").isRefused(web, "no terminal")
	_ = newClient(t, s.Dir, "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force").isRefused(web, "SSH_ASKPASS gave no answer")

	newClient(t, s.Dir).getsIn(withOption(withPassword(web, "sesame"), "sshpass_prompt", "passphrase"))
}

func TestOptionsOfThePassword(t *testing.T) {
	host := withPassword(gate(t, ssh.ServerConfig{
		KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			if answers, err := ask("", "", []string{"PIN: "}, []bool{false}); err != nil || answers[0] != "1234" {
				return nil, errDenied
			}
			return &ssh.Permissions{}, nil
		},
	}), "1234")
	newClient(t, t.TempDir()).answering().dial(withOption(host, "sshpass_prompt", "PIN"))
	_ = newClient(t, t.TempDir()).isRefused(withOption(host, "password_mechanism", "disable"), "no password was given")
}

func TestKeysAreTriedWithoutAPassword(t *testing.T) {
	s := testenv.NewServer(t).Start()
	newClient(t, s.Dir).getsIn(to(s, "-o PreferredAuthentications=password"))
}

func TestParamikoOptions(t *testing.T) {
	s := testenv.NewServer(t).Start()
	_ = newClient(t, s.Dir).isRefused(withOption(to(s), "proxy_command", "sh -c 'echo no way to %h >&2; exit 1'"), "no way to 127.0.0.1")
	s.Write("known_hosts", "")
	newClient(t, s.Dir).getsIn(withOption(to(s), "host_key_auto_add", true))
}

func TestKnownHostsCommand(t *testing.T) {
	s := testenv.NewServer(t).Start()
	s.Write("known_hosts", "")
	command := "-o 'KnownHostsCommand " + program(t, s, "keys", `echo "$2 $3 $4" >>calls; echo "$1 $(cat served.pub)"`) + " %H %I %t %h'"
	s.Write("served.pub", s.Read("host_ed25519.pub"))
	newClient(t, s.Dir).getsIn(to(s, command))
	contains(t, s.Read("calls"), "ORDER NONE 127.0.0.1\nHOSTNAME ssh-ed25519 127.0.0.1\n")
	s.Write("served.pub", s.Read("client.pub"))
	_ = newClient(t, s.Dir).isRefused(to(s, command), "no longer matches KnownHostsCommand:1")
	_ = newClient(t, s.Dir).isRefused(to(s, "-o KnownHostsCommand=/bin/false"), "KnownHostsCommand: exit status 1")
}

func TestCheckHostIP(t *testing.T) {
	s := testenv.NewServer(t).Start()
	s.Write("known_hosts", "web "+s.Read("host_ed25519.pub")+s.Name()+" "+s.Read("client.pub"))
	newClient(t, s.Dir).getsIn(to(s, "-o HostKeyAlias=web"))
	_ = newClient(t, s.Dir).isRefused(to(s, "-o HostKeyAlias=web -o CheckHostIP=yes"), "CheckHostIP", "known_hosts:2")
}

func TestTheLoginHasALimitOfItsOwn(t *testing.T) {
	s := testenv.NewServer(t)
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(s.Read("host_ed25519.pub")))
	if err != nil {
		t.Fatal(err)
	}
	dialer := NewDialer(Options{})
	synctest.Test(t, func(t *testing.T) {
		began, expired := time.Now(), make(chan time.Time)
		a := &attempt{dialer: dialer, host: &sshconfig.Host{Trust: sshconfig.Trust{Checking: sshconfig.Unchecked}}}
		a.clock = startClock(4*time.Second, func() { expired <- time.Now() })
		if err := (&verifier{attempt: a}).check(t.Context(), nil, key); err != nil {
			t.Fatal(err)
		}
		if took := (<-expired).Sub(began); took != loginLimit {
			t.Errorf("the clock ran out after %v", took)
		}
	})
}
