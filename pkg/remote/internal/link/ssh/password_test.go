package ssh

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
)

func withPassword(c record.Connection, password string) record.Connection {
	c.Password = password
	return c
}

func TestPasswordsWithOpenSSH(t *testing.T) {
	for name, config := range map[string][]string{
		"password":             {"PasswordAuthentication yes", "PubkeyAuthentication no"},
		"keyboard-interactive": {"KbdInteractiveAuthentication yes", "UsePAM yes", "PubkeyAuthentication no"},
		"either":               {"PasswordAuthentication yes", "KbdInteractiveAuthentication yes", "UsePAM yes", "PubkeyAuthentication no"},
		"after a key":          {"PasswordAuthentication yes", "AuthenticationMethods publickey,password"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testenv.NewServer(t)
			s.AllowPasswords()
			s.Start(config...)
			c := newClient(t, s.Dir)
			_ = c.isRefused(to(s), "no password was given", "-k")
			err := c.isRefused(withPassword(to(s), "hunter2"), "the password was refused")
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the message quotes the password: %v", err)
			}
			_ = c.isRefused(withPassword(to(s), "hunter2"), "not tried again")
			c.getsIn(withPassword(to(s), testenv.Password))
			if n := s.Count("Failed password") + s.Count("Failed keyboard-interactive"); n != 1 {
				t.Errorf("sshd counted %d failures:\n%s", n, s.Read("sshd.log"))
			}
		})
	}
}

// gate starts a server that does nothing but check logins, for what would take root and PAM modules with sshd.
func gate(t *testing.T, config ssh.ServerConfig) record.Connection {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	config.AddHostKey(key)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _, _, _ = ssh.NewServerConn(conn, &config) }()
		}
	}()
	address, _ := listener.Addr().(*net.TCPAddr)
	return record.Connection{Host: "127.0.0.1", Port: address.Port, User: "deploy", HostKeyChecking: new(false), Timeout: 60}
}

var errDenied = errors.New("denied")

// passwordGates returns hosts that take one password in both ways, and count the tries.
func passwordGates(t *testing.T, n int, right, offered string, tries *atomic.Int32) []record.Connection {
	check := func(password string) (*ssh.Permissions, error) {
		if tries.Add(1); password != right {
			return nil, errDenied
		}
		return &ssh.Permissions{}, nil
	}
	var hosts []record.Connection
	for range n {
		hosts = append(hosts, withPassword(gate(t, ssh.ServerConfig{
			PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) { return check(string(password)) },
			KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
				answers, err := ask("", "", []string{"Password: "}, []bool{false})
				if err != nil {
					return nil, err
				}
				return check(answers[0])
			},
		}), offered))
	}
	return hosts
}

func TestAWrongPasswordLocksNobodyOut(t *testing.T) {
	var tries atomic.Int32
	c := newClient(t, t.TempDir())
	spared := 0
	for _, err := range c.dialAll(passwordGates(t, 12, "right", "wrong", &tries)...) {
		if err == nil {
			t.Fatal("a wrong password got in")
		} else if strings.Contains(err.Error(), "was not tried, since 3 hosts refused it") {
			spared++
		}
	}
	if tries.Load() != lockout.MaxRefusals || spared != 12-lockout.MaxRefusals {
		t.Errorf("%d tries, %d hosts spared", tries.Load(), spared)
	}
	c.dial(passwordGates(t, 1, "right", "right", &tries)[0]) // another password has its own count
}

func TestAProvenPasswordGoesToEveryHostOnce(t *testing.T) {
	var tries atomic.Int32
	c := newClient(t, t.TempDir())
	good, odd := passwordGates(t, 6, "right", "right", &tries), passwordGates(t, 5, "other", "right", &tries)
	c.dial(good[0])
	for range 2 {
		for _, err := range c.dialAll(odd...) {
			contains(t, err.Error(), "the password was refused")
		}
	}
	if err := errors.Join(c.dialAll(good[1:]...)...); err != nil || tries.Load() != 11 {
		t.Errorf("%d tries, %v", tries.Load(), err)
	}
}

func TestNoPasswordForAChangedKey(t *testing.T) {
	var tries atomic.Int32
	s := testenv.NewServer(t)
	s.Write(".ssh/known_hosts", "* "+s.Read("client.pub"))
	_ = newClient(t, s.Dir).isRefused(passwordGates(t, 1, "right", "right", &tries)[0], "whose key has changed")
	if tries.Load() != 0 {
		t.Error("the password was sent")
	}
}

func TestOneTimeCodeGoesToTheTerminal(t *testing.T) {
	host := withPassword(gate(t, ssh.ServerConfig{
		KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Password: ", "\x1b[2JCode: "}, []bool{false, false})
			if !slices.Equal(answers, []string{"right", "123456"}) {
				return nil, errDenied
			}
			return &ssh.Permissions{}, nil
		},
	}), "right")
	_ = newClient(t, t.TempDir()).isRefused(host, `the server asked "\x1b[2JCode: "`, "no terminal")
	c := newClient(t, t.TempDir()).answering("123456")
	c.dial(host)
	if want := "(deploy@127.0.0.1) [2JCode: "; c.questions[0] != want {
		t.Errorf("asked %q", c.questions)
	}
}

func TestACutLinkIsNoVerdictOnAProvenPassword(t *testing.T) {
	var proxy atomic.Pointer[testenv.Proxy]
	var tries atomic.Int32
	host := withPassword(gate(t, ssh.ServerConfig{PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) {
		if tries.Add(1) == 2 {
			proxy.Load().Cut()
		}
		return &ssh.Permissions{}, nil
	}}), "right")
	proxy.Store(testenv.NewProxy(t, fmt.Sprint("127.0.0.1:", host.Port)))
	host.Port = proxy.Load().Port
	c := newClient(t, t.TempDir())
	c.dial(host)
	_ = c.isRefused(host, "closed after the password was sent")
	c.dial(host)
}

func TestABootingHostGetsThePasswordAgain(t *testing.T) {
	var tries atomic.Int32
	host := withPassword(gate(t, ssh.ServerConfig{PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) {
		if tries.Add(1) == 1 {
			return nil, &ssh.BannerError{Err: errDenied, Message: "System is booting up. See pam_nologin(8)"}
		}
		return &ssh.Permissions{}, nil
	}}), "right")
	c := newClient(t, t.TempDir())
	_ = c.isRefused(host, "starting or stopping")
	c.dial(host)
}
