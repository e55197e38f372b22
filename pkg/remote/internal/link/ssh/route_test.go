package ssh

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
)

// hostBlock is the ssh configuration that reaches a server under a name.
func hostBlock(name string, s *testenv.Server) string {
	return fmt.Sprintf("Host %s\n HostName 127.0.0.1\n Port %d\n IdentityFile %s\n UserKnownHostsFile %s\n",
		name, s.Port, s.Path("client"), s.Path("known_hosts"))
}

func TestJumpChainSharesOneConnectionPerHop(t *testing.T) {
	outer, inner, target := testenv.NewServer(t).Start(), testenv.NewServer(t).Start(), testenv.NewServer(t).Start()
	config := target.Write("config", hostBlock("outer", outer)+hostBlock("inner", inner))
	connection := to(target, "-F", config, "-J", "outer,ssh://"+inner.User+"@inner:"+strconv.Itoa(inner.Port))
	c := newClient(t, target.Dir)
	if err := errors.Join(c.dialAll(slices.Repeat([]record.Connection{connection}, 12)...)...); err != nil {
		t.Fatal(err)
	}
	last := c.dial(connection)
	if got := [3]int{outer.Count("Accepted publickey"), inner.Count("Accepted publickey"), target.Count("Accepted publickey")}; got != [3]int{1, 1, 13} {
		t.Errorf("logins along the chain: %v", got)
	}
	_ = c.Close()
	if got := run(t, last, link.Command{Line: "cat"}, "after the dialer"); got.stdout != "after the dialer" {
		t.Errorf("got %+v", got)
	}
}

func TestJumpHostIsClosedLastAndReplacedWhenDead(t *testing.T) {
	bastion, target := testenv.NewServer(t).Start(), testenv.NewServer(t).Start()
	proxy := testenv.NewProxy(t, bastion.Addr)
	target.Write(".ssh/config", hostBlock("bastion", bastion)+" HostKeyAlias "+bastion.Name())
	c, connection := newClient(t, target.Dir), to(target, "-o ProxyJump=bastion:"+strconv.Itoa(proxy.Port))
	first := c.dial(connection)
	proxy.Cut()
	<-first.Done()
	second := c.dial(connection)
	// Closing a socket that has unread data resets it, which sshd logs in other words.
	closed := func() int { return bastion.Count("Transferred:") + bastion.Count("Read error from") }
	eventually(t, "the cut is in the log", func() bool { return closed() == 1 })
	_ = c.Close()
	second.Close()
	eventually(t, "the jump host is let go", func() bool { return closed() == 2 })
}

func TestJumpFailuresNameTheHop(t *testing.T) {
	bastion, target := testenv.NewServer(t).Start("AllowTcpForwarding no"), testenv.NewServer(t).Start()
	target.Write(".ssh/config", hostBlock("bastion", bastion)+"Host loop\n HostName 127.0.0.1\n ProxyJump loop\n")
	_ = newClient(t, target.Dir).isRefused(to(target, "-J bastion"), "the jump host "+bastion.Addr+" could not connect")
	_ = newClient(t, target.Dir).isRefused(to(target, "-J loop"), "circle")
	bastion.Write("known_hosts", "")
	unchecked := to(target, "-J bastion")
	unchecked.HostKeyChecking = new(false) // is about the target alone, as with ssh
	_ = newClient(t, target.Dir).isRefused(unchecked, "jump host", bastion.Name()+" is unknown")
}

func TestJumpHostAsksForItsOwnPassword(t *testing.T) {
	bastion, target := testenv.NewServer(t), testenv.NewServer(t).Start()
	bastion.AllowPasswords()
	bastion.Start("PasswordAuthentication yes", "PubkeyAuthentication no")
	target.Write(".ssh/config", hostBlock("bastion", bastion))
	connection := withPassword(to(target, "-J bastion"), "the target's")
	if err := errors.Join(newClient(t, target.Dir).answering(testenv.Password).dialAll(connection, connection)...); err != nil {
		t.Error(err)
	}
}

func TestProxyCommand(t *testing.T) {
	bastion, target := testenv.NewServer(t).Start(), testenv.NewServer(t).Start()
	target.Write("config", hostBlock("bastion", bastion))
	target.Write("proxy", "echo $$ >pid; exec "+testenv.Need(t, "ssh")+" -F config -W $1 bastion")
	c := newClient(t, target.Dir)
	l := c.dial(to(target, `-o ProxyCommand="sh proxy %h:%p"`))
	pid, err := strconv.Atoi(strings.TrimSpace(target.Read("pid")))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGINT); err != nil { // as the terminal would
		t.Fatal(err)
	}
	if got := run(t, l, link.Command{Line: "cat"}, "through"); got.stdout != "through" || bastion.Count("Accepted publickey") != 1 {
		t.Errorf("got %+v", got)
	}
	l.Close()
	eventually(t, "the command has ended", func() bool { return syscall.Kill(pid, 0) != nil })

	_ = c.isRefused(to(target, `-o "ProxyCommand=sh -c 'echo no route >&2; exit 3'"`), "ProxyCommand failed", "status 3", "no route")
	odd := to(target, `-o "ProxyCommand=sh proxy %h"`)
	odd.Host = "a;mkdir made"
	_ = c.isRefused(odd, "cannot stand for %h")
}

func TestBindAddressAndFamily(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a second loopback address")
	}
	s := testenv.NewServer(t).Start()
	c := newClient(t, s.Dir)
	contains(t, run(t, c.dial(to(s, "-4 -b 127.0.0.2")), link.Command{Line: "echo $SSH_CLIENT"}, "").stdout, "127.0.0.2 ")
	_ = c.isRefused(to(s, "-6"), "no suitable address")
}
