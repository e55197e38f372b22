package ssh

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
)

// client is a dialer whose home and system directory are private, with a user who answers from a list.
type client struct {
	*Dialer
	t *testing.T

	mu        sync.Mutex
	log       bytes.Buffer
	questions []string
}

func newClient(t *testing.T, home string, env ...string) *client {
	c := &client{t: t}
	c.Dialer = NewDialer(Options{
		Env: append([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, env...),
		Dir: home, SystemDir: home + "/etc", Log: slog.New(slog.NewTextHandler(c, nil)),
	})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (c *client) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.Write(p)
}

func (c *client) answering(answers ...string) *client {
	c.options.Prompt = func(question string, _ bool) (string, error) {
		if c.questions = append(c.questions, question); len(c.questions) > len(answers) {
			c.t.Errorf("one question too many: %q", c.questions)
			return "", io.EOF
		}
		return answers[len(c.questions)-1], nil
	}
	return c
}

// to returns the settings that reach a server with its client key. The arguments beat the defaults.
func to(s *testenv.Server, args ...string) record.Connection {
	return record.Connection{
		Host: "127.0.0.1", Port: s.Port, User: s.User, PrivateKeyFile: s.Path("client"), Timeout: 60,
		SSHCommonArgs: strings.Join(args, " "), SSHExtraArgs: "-o UserKnownHostsFile=" + s.Path("known_hosts"),
	}
}

func withKey(c record.Connection, path string) record.Connection {
	c.PrivateKeyFile = path
	return c
}

// through puts a proxy before a server, and returns the settings that go through it.
func through(t *testing.T, s *testenv.Server, args ...string) (*testenv.Proxy, record.Connection) {
	proxy := testenv.NewProxy(t, s.Addr)
	c := to(s, append(args, "-o HostKeyAlias="+s.Name())...)
	c.Port = proxy.Port
	return proxy, c
}

func (c *client) dial(connection record.Connection) link.Link {
	c.t.Helper()
	l, err := c.Dial(c.t.Context(), connection)
	if err != nil {
		c.t.Fatalf("Dial: %v", err)
	}
	c.t.Cleanup(l.Close)
	return l
}

// getsIn checks that a connection can run a command.
func (c *client) getsIn(connection record.Connection) {
	c.t.Helper()
	if got := run(c.t, c.dial(connection), link.Command{Line: "echo in"}, ""); got.stdout != "in\n" {
		c.t.Errorf("the command gave %+v", got)
	}
}

// isRefused checks that dialling fails, with each of the texts in the message or its hint.
func (c *client) isRefused(connection record.Connection, texts ...string) error {
	c.t.Helper()
	l, err := c.Dial(c.t.Context(), connection)
	if err == nil {
		l.Close()
		c.t.Fatalf("Dial succeeded; want an error with %q", texts)
	}
	contains(c.t, err.Error()+"\n"+diag.Hint(err), texts...)
	return err
}

// dialAll dials at the same time, and returns the errors in order.
func (c *client) dialAll(connections ...record.Connection) []error {
	errs := make([]error, len(connections))
	var all sync.WaitGroup
	for i, connection := range connections {
		all.Go(func() {
			var l link.Link
			if l, errs[i] = c.Dial(c.t.Context(), connection); errs[i] == nil {
				c.t.Cleanup(l.Close)
			}
		})
	}
	all.Wait()
	return errs
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q lacks %q", got, text)
		}
	}
}

type result struct {
	stdout, stderr string
	status         int
}

func start(t testing.TB, l link.Link, command link.Command) *link.Process {
	t.Helper()
	process, err := l.Start(t.Context(), command)
	if err != nil {
		t.Fatalf("Start: %v", err)
	}
	return process
}

func run(t testing.TB, l link.Link, command link.Command, input string) result {
	t.Helper()
	process := start(t, l, command)
	defer process.Close()
	var stdout, stderr strings.Builder
	var streams sync.WaitGroup
	streams.Go(func() { _, _ = io.Copy(&stdout, process.Stdout) })
	streams.Go(func() { _, _ = io.Copy(&stderr, process.Stderr) })
	_, _ = io.WriteString(process.Stdin, input)
	if err := process.Stdin.Close(); err != nil {
		t.Errorf("closing stdin: %v", err)
	}
	streams.Wait()
	status, err := process.Wait()
	if err != nil {
		t.Fatalf("Wait: %v", err)
	}
	return result{stdout.String(), stderr.String(), status}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
