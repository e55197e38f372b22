package ssh

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

// wire is the stream under a connection. It notes signs of life, and saves the system call per
// byte that reading the server's greeting would take.
type wire struct {
	net.Conn
	buffered  *bufio.Reader
	heard     atomic.Bool
	isReading atomic.Bool
	// inSession is set by the first command. Until then OpenSSH leaves Nagle's algorithm on,
	// and so holds back each small packet until we have acknowledged the one before.
	inSession atomic.Bool
}

func newWire(conn net.Conn) *wire {
	const greetingSize = 256
	return &wire{Conn: conn, buffered: bufio.NewReaderSize(conn, greetingSize)}
}

func (w *wire) Read(p []byte) (int, error) {
	w.isReading.Store(true)
	n, err := w.buffered.Read(p)
	w.isReading.Store(false)
	w.heard.Store(true)
	if !w.inSession.Load() && w.buffered.Buffered() == 0 {
		acknowledgeNow(w.Conn)
	}
	return n, err
}

// sshLink is a connection that has logged in.
type sshLink struct {
	link.State
	client      ssh.Conn
	wire        *wire
	env         []string
	agentSocket string // to forward

	// spare holds a session that is opened ahead of need, which saves the next command a round trip.
	spare atomic.Pointer[await.Future[channel]]
}

func (l *sshLink) serve(channels <-chan ssh.NewChannel, requests <-chan *ssh.Request, timing sshconfig.Timing) {
	go ssh.DiscardRequests(requests)
	go func() {
		for request := range channels {
			go l.forwardAgent(request)
		}
		if err := l.client.Wait(); isHangUp(err) {
			l.fail(errors.New("the other side closed it"))
		} else {
			l.fail(errors.New(printable(fmt.Sprint(err))))
		}
	}()
	if timing.AliveInterval > 0 {
		go l.keepAlive(timing.AliveInterval, max(timing.AliveCount, 1))
	}
}

func (l *sshLink) fail(cause error) {
	l.End(cause)
	_ = l.wire.Close() // it may be closed already
}

func (l *sshLink) Close() {
	l.fail(link.ErrClosed)
}

// isIntact reports whether the connection has outlived all that was received so far. That needs no round trip: the
// library reads on after each packet, unless the connection has failed.
func (l *sshLink) isIntact() bool {
	for !l.wire.isReading.Load() {
		if _, isDead := await.Within(100*time.Microsecond, l.Done()); isDead {
			return false
		}
	}
	return true
}

// keepAlive probes a quiet server, and ends the link when it has ignored enough probes.
func (l *sshLink) keepAlive(interval time.Duration, limit int) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for silent := 0; silent <= limit; {
		select {
		case <-l.Done():
			return
		case <-ticker.C:
		}
		if l.wire.heard.Swap(false) {
			silent = 0
			continue
		}
		silent++
		if silent == 1 { // TCP repeats the probe for us
			go l.ping()
		}
	}
	l.fail(fmt.Errorf("the host did not answer keepalives for %v", time.Duration(limit)*interval))
}

func (l *sshLink) ping() {
	_, _, _ = l.client.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
}

// forwardAgent serves the only kind of channel that a host may open, and only if we offered it.
func (l *sshLink) forwardAgent(request ssh.NewChannel) {
	if request.ChannelType() != "auth-agent@openssh.com" || l.agentSocket == "" {
		_ = request.Reject(ssh.Prohibited, "not offered")
		return
	}
	agent, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: l.agentSocket})
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "the agent is gone")
		return
	}
	channel, requests, err := request.Accept()
	if err != nil {
		_ = agent.Close()
		return
	}
	go ssh.DiscardRequests(requests)
	splice(channel, agent)
}

type channel struct {
	ssh.Channel
	requests <-chan *ssh.Request
}

// openChannel returns a channel that the server may not have confirmed yet.
func (l *sshLink) openChannel(kind string, payload []byte) *await.Future[channel] {
	return await.Open(func() (c channel, err error) {
		c.Channel, c.requests, err = l.client.OpenChannel(kind, payload)
		return c, err
	}, channel.discard)
}

func (c channel) discard() {
	_ = c.Close()
	ssh.DiscardRequests(c.requests)
}
