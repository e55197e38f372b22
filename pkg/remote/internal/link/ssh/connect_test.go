package ssh

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/local"
)

func TestSilentServer(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	c, connection := newClient(t, t.TempDir()), record.Connection{Host: "127.0.0.1", Port: address.Port, Timeout: 0.2}
	_ = c.isRefused(connection, "timed out after 200ms", "--timeout")

	connection.Timeout = 600
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := c.Dial(ctx, connection); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cancelled Dial gave %v", err)
	}

	_ = listener.Close()
	c.options.Log = slog.New(slog.NewTextHandler(c, &slog.HandlerOptions{Level: slog.LevelDebug}))
	connection.SSHCommonArgs = "-o ConnectionAttempts=2"
	if err := c.isRefused(connection, "connection refused", address.String()); errors.Is(err, link.ErrExhausted) {
		t.Errorf("%v is taken for our own fault", err)
	}
	if n := strings.Count(c.log.String(), "connecting again"); n != 1 {
		t.Errorf("%d further attempts", n)
	}
}

func TestStalledLoginTimesOut(t *testing.T) {
	stall := make(chan struct{})
	defer close(stall)
	host := withPassword(gate(t, ssh.ServerConfig{PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) {
		<-stall
		return nil, errDenied
	}}), "x")
	host.Timeout = 0.5
	c := newClient(t, t.TempDir())
	c.loginLimit = 0
	_ = c.isRefused(host, "timed out after 500ms")
}

func TestDropsBeforeLoginAreRetried(t *testing.T) {
	s := testenv.NewServer(t).Start()
	proxy, connection := through(t, s)
	c := newClient(t, s.Dir)
	proxy.DropNext(3)
	c.getsIn(connection)
	if proxy.Accepted() != 4 {
		t.Errorf("%d connections", proxy.Accepted())
	}
	proxy.DropNext(1000)
	connection.Timeout = 2
	_ = c.isRefused(connection, "closed the connection before login")
}

func TestRefusalsAreNotRetried(t *testing.T) {
	s := testenv.NewServer(t).Start("MaxAuthTries 1")
	proxy, connection := through(t, s, "-o ConnectionAttempts=5")
	_ = newClient(t, s.Dir).isRefused(withKey(connection, s.Keygen("stranger")), "permission denied")
	if proxy.Accepted() != 1 {
		t.Errorf("%d connections", proxy.Accepted())
	}
}

func TestMaxStartups(t *testing.T) {
	s := testenv.NewServer(t).Start("MaxStartups 2")
	if err := errors.Join(newClient(t, s.Dir).dialAll(slices.Repeat([]record.Connection{to(s)}, 12)...)...); err != nil {
		t.Error(err)
	}
	if s.Count("past MaxStartups") == 0 {
		t.Error("sshd dropped nothing")
	}
}

func TestCutLinkLeavesTheOutcomeOpen(t *testing.T) {
	s := testenv.NewServer(t).Start()
	proxy, connection := through(t, s)
	l := newClient(t, s.Dir).dial(connection)
	process := start(t, l, link.Command{Line: "cat"})
	defer process.Close()
	proxy.Cut()
	if _, err := process.Wait(); !errors.Is(err, link.ErrLost) {
		t.Errorf("Wait gave %v", err)
	}
	<-l.Done()
}

func TestKeepalivesFindADeadLink(t *testing.T) {
	s := testenv.NewServer(t).Start()
	proxy, connection := through(t, s, "-o ServerAliveInterval=0.1 -o ServerAliveCountMax=20")
	c := newClient(t, s.Dir)
	// This one has a reader that never reads, and must outlive the other.
	stalled := c.dial(to(s, "-o ServerAliveInterval=0.1 -o ServerAliveCountMax=15"))
	defer start(t, stalled, link.Command{Line: "cat /dev/zero"}).Close()
	l := c.dial(connection)
	process := start(t, l, link.Command{Line: "cat"})
	defer process.Close()
	proxy.Freeze()
	if _, err := process.Wait(); !errors.Is(err, link.ErrLost) {
		t.Errorf("Wait gave %v", err)
	}
	contains(t, l.Err().Error(), "did not answer keepalives")
	if err := stalled.Err(); err != nil {
		t.Errorf("a stalled reader killed its link: %v", err)
	}
}

// The limit on descriptors is the whole process's, so the test runs itself in another.
func TestRunningOutOfDescriptors(t *testing.T) {
	dir := os.Getenv("SERVER_DIR")
	if dir == "" {
		s := testenv.NewServer(t).Start()
		s.Write(".ssh/config", "Include *.conf")
		s.Write(".ssh/web.conf", hostBlock("web", s))
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "SERVER_DIR="+s.Dir, "SSH_AUTH_SOCK="+s.StartAgent("client"))
		s.Write("client", "only the agent has it")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	for _, driver := range []link.Driver{newClient(t, dir, "SSH_AUTH_SOCK="+os.Getenv("SSH_AUTH_SOCK")), local.NewDriver(nil, dir)} {
		hoard := hoardDescriptors(t)
		for freed := 0; ; freed++ {
			l, err := driver.Dial(t.Context(), record.Connection{Host: "web", Timeout: 60})
			if err == nil {
				_, err = l.Start(t.Context(), link.Command{Line: "true"})
			}
			if err == nil && freed > 0 {
				for _, file := range hoard {
					_ = file.Close()
				}
				break
			} else if !errors.Is(err, link.ErrExhausted) {
				t.Fatalf("with %d descriptors to spare: %v", freed, err)
			}
			_ = hoard[freed].Close()
		}
	}
}

func hoardDescriptors(t *testing.T) (hoard []*os.File) {
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}); err != nil {
		t.Fatal(err)
	}
	for {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return hoard
		}
		hoard = append(hoard, file)
	}
}

func BenchmarkLogin(b *testing.B) {
	s := testenv.NewServer(b).Start()
	dialer := NewDialer(Options{Env: []string{"HOME=" + s.Dir}, SystemDir: s.Dir})
	for _, exchange := range []string{"curve25519-sha256", "ecdh-sha2-nistp256"} {
		b.Run(exchange, func(b *testing.B) {
			for b.Loop() {
				l, err := dialer.Dial(b.Context(), to(s, "-o KexAlgorithms="+exchange))
				if err != nil {
					b.Fatal(err)
				}
				run(b, l, link.Command{Line: "true"}, "")
				l.Close()
			}
		})
	}
}
