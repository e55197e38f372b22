package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
)

// The pause after a drop doubles from the first to the last of these.
const (
	firstPause = 50 * time.Millisecond
	lastPause  = time.Second
)

// loginLimit is the least time allowed for the login itself, which may wait for a directory server or for approval on
// a phone. As with ssh, the host's timeout covers only what comes before. sshd gives up after as long by default.
const loginLimit = 2 * time.Minute

// errDropped marks a failure that a busy server causes on purpose, by MaxStartups.
var errDropped = errors.New("the server closed the connection before login")

// maxRetryPause bounds the pauses of 0, 1, 3, 7... seconds that Ansible's retries setting makes.
const maxRetryPause = 30 * time.Second

// connectWithRetries tries again after any failure, as a host that is being set up may yet let us in.
func (d *Dialer) connectWithRetries(ctx context.Context, host *sshconfig.Host, secrets credentials, retries int) (*sshLink, error) {
	for pause := time.Duration(0); ; pause = min(2*pause+time.Second, maxRetryPause) {
		l, err := d.connect(ctx, host, secrets)
		retries--
		if err == nil || retries < 0 || link.IsExhaustion(err) || ctx.Err() != nil {
			return l, err
		}
		if err := d.awaitNextTry(ctx, pause, host, err); err != nil {
			return nil, err
		}
	}
}

func (d *Dialer) awaitNextTry(ctx context.Context, pause time.Duration, host *sshconfig.Host, cause error) error {
	d.options.Log.Debug("connecting again", "address", host.Address(), "cause", cause)
	return await.Receive(ctx, time.After(pause))
}

// connect logs in. It tries again after a drop, until the host's timeout has passed.
func (d *Dialer) connect(ctx context.Context, host *sshconfig.Host, secrets credentials) (*sshLink, error) {
	giveUp := time.Now().Add(host.Timing.Timeout)
	pause, attemptsLeft := firstPause, host.Timing.Attempts
	for {
		a := &attempt{dialer: d, host: host, credentials: secrets}
		l, err := a.run(ctx)
		switch {
		case err == nil:
			return l, nil
		case errors.Is(err, errDropped) && time.Until(giveUp) > pause:
			pause = min(2*pause, lastPause)
		case !a.connected && attemptsLeft > 1 && !link.IsExhaustion(err):
			pause, attemptsLeft = lastPause, attemptsLeft-1
		default:
			return nil, fmt.Errorf("ssh to %s@%s: %w", host.Login.User, host.Address(), err)
		}
		if err := d.awaitNextTry(ctx, pause/2+rand.N(pause/2), host, err); err != nil { //nolint:gosec // jitter
			return nil, err
		}
	}
}

// attempt is one try at connecting and logging in.
type attempt struct {
	dialer *Dialer
	host   *sshconfig.Host
	credentials

	clock     *clock
	connected bool
}

var errTimeout = errors.New("timed out")

func (a *attempt) run(ctx context.Context) (*sshLink, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a.clock = startClock(a.host.Timing.Timeout, func() { cancel(errTimeout) })
	defer a.clock.pause()

	conn, err := a.open(ctx)
	if err != nil {
		return nil, a.explainTimeout(ctx, "connecting", err)
	}
	a.connected = true

	// The handshake gets its own goroutine since it may be stuck in an agent or a prompt.
	l, err := await.Open(func() (*sshLink, error) { return a.handshake(ctx, conn) }, (*sshLink).Close).Wait(ctx)
	if err != nil {
		_ = conn.Close()
		return nil, a.explainTimeout(ctx, "logging in", err)
	}
	return l, nil
}

func (a *attempt) explainTimeout(ctx context.Context, stage string, err error) error {
	if !errors.Is(context.Cause(ctx), errTimeout) {
		return err
	}
	return diag.WithHint(fmt.Errorf("%w after %v while %s", errTimeout, a.clock.current(), stage),
		"if the host is only slow, raise --timeout")
}

func (a *attempt) handshake(ctx context.Context, conn net.Conn) (*sshLink, error) {
	verifier, config, err := a.configure(ctx)
	if err != nil {
		return nil, err
	}
	login := &login{attempt: a, verifier: verifier}
	config.AuthCallback = func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) { return login.next(ctx, state) }
	config.BannerCallback = func(banner string) error { login.noteNologin(banner); return nil }
	wire := newWire(conn)
	client, channels, requests, err := ssh.NewClientConn(wire, a.host.Address(), config)
	switch {
	case err == nil:
		login.finish(lockout.Accepted)
	case isHangUp(err) || ctx.Err() != nil:
		login.finish(lockout.HungUp)
	default:
		login.finish(lockout.Refused)
	}
	if err != nil {
		return nil, login.explain(conn, err)
	}
	l := &sshLink{State: link.NewState(), client: client, wire: wire, env: a.host.Env}
	if !verifier.keyChanged {
		l.agentSocket = a.host.ForwardAgent
	}
	l.serve(channels, requests, a.host.Timing)
	return l, nil
}

func (a *attempt) configure(ctx context.Context) (*verifier, *ssh.ClientConfig, error) {
	verifier, err := newVerifier(a)
	if err != nil {
		return nil, nil, err
	}
	if err := verifier.askCommand(ctx, nil); err != nil {
		return nil, nil, err
	}
	config, err := negotiable(a.host.Algorithms)
	if err != nil {
		return nil, nil, err
	}
	config.User = a.host.Login.User
	config.HostKeyAlgorithms = verifier.knownFirst(config.HostKeyAlgorithms)
	config.HostKeyCallback = func(_ string, address net.Addr, key ssh.PublicKey) error { return verifier.check(ctx, address, key) }
	return verifier, config, nil
}

func isHangUp(err error) bool {
	return diag.IsAny(err, io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, syscall.ECONNRESET, syscall.EPIPE)
}

// clock is a deadline that stands still while we wait for something other than the host.
type clock struct {
	mu     sync.Mutex
	timer  *time.Timer
	limit  time.Duration
	due    time.Time
	left   time.Duration
	pauses int
}

func startClock(limit time.Duration, expire func()) *clock {
	return &clock{timer: time.AfterFunc(limit, expire), limit: limit, due: time.Now().Add(limit)}
}

// restart sets a new limit, from now on.
func (c *clock) restart(limit time.Duration) {
	defer c.pause()()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit, c.left = limit, limit
}

func (c *clock) current() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.limit
}

// pause stops the clock until resume is called. Pauses may overlap.
func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.timer.Stop()
		c.left = time.Until(c.due)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses--
		if c.pauses == 0 {
			c.due = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
	}
}
