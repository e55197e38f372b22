package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// open returns a stream to the server. Its Close ends pending reads and writes at once.
func (a *attempt) open(ctx context.Context) (net.Conn, error) {
	switch {
	case a.host.Jump != nil:
		return a.openTunnel(ctx)
	case a.host.ProxyCommand != "":
		return a.openProxyCommand(ctx)
	}
	dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		controlErr := socket.Control(func(descriptor uintptr) { err = link.LeaveRoom(descriptor) })
		return cmp.Or(controlErr, err)
	}}
	if a.host.BindAddress != "" {
		source, err := net.ResolveTCPAddr(a.host.Network, net.JoinHostPort(a.host.BindAddress, "0"))
		if err != nil {
			return nil, fmt.Errorf("ssh option BindAddress: %w", err)
		}
		dialer.LocalAddr = source
	}
	conn, err := dialer.DialContext(ctx, a.host.Network, a.host.Address())
	if op, ok := errors.AsType[*net.OpError](err); ok && !link.IsExhaustion(err) {
		if isHangUp(err) {
			return nil, errDropped
		}
		return nil, op.Err // the rest repeats the address
	}
	return conn, link.Classify(err)
}

// proxyCommand is the stream through a ProxyCommand.
type proxyCommand struct {
	net.Conn
	cmd    *exec.Cmd
	stop   context.CancelFunc
	exited chan struct{}
	stderr reply.Tail
	hungUp atomic.Bool
}

// proxyGrace is how long a ProxyCommand has to end, first by itself and then after SIGTERM.
const proxyGrace = time.Second

func (a *attempt) openProxyCommand(ctx context.Context) (net.Conn, error) {
	ours, theirs, err := system.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if err := link.LeaveRoom(theirs.Fd()); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &proxyCommand{Conn: ours, cmd: a.dialer.local.Command(running, "exec "+a.host.ProxyCommand), stop: stop, exited: make(chan struct{})}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = theirs, theirs, &p.stderr
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }
	p.cmd.WaitDelay = proxyGrace
	if err := p.cmd.Start(); err != nil {
		stop()
		return nil, errors.Join(fmt.Errorf("cannot start the ProxyCommand: %w", err), ours.Close())
	}
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.exited)
	}()
	return p, nil
}

func (p *proxyCommand) Read(data []byte) (int, error) {
	n, err := p.Conn.Read(data)
	if isHangUp(err) {
		p.hungUp.Store(true)
	}
	return n, err
}

// Close ends the command at once, since this process may be about to exit. One that hung up
// first has a moment to say why.
func (p *proxyCommand) Close() error {
	if !p.hungUp.Load() {
		_ = p.cmd.Cancel() // it may have ended already
	}
	time.AfterFunc(proxyGrace, p.stop)
	return p.Conn.Close()
}

// explainHangUp tells a command that failed from one that passed on a server's drop.
func (p *proxyCommand) explainHangUp() error {
	<-p.exited
	said := strings.TrimSpace(printable(string(p.stderr)))
	if p.cmd.ProcessState.Success() && said == "" {
		return errDropped
	}
	if p.cmd.ProcessState.Success() || strings.Contains(said, "exchange_identification") {
		return fmt.Errorf("%w; the ProxyCommand said: %s", errDropped, said)
	}
	return fmt.Errorf("the ProxyCommand failed (%v): %s", p.cmd.ProcessState, cmp.Or(said, "it gave no message"))
}

// splice copies between two streams until either ends, then closes both.
func splice(a, b io.ReadWriteCloser) {
	relay := func(to io.WriteCloser, from io.Reader) {
		_, _ = io.Copy(to, from) // the users of the streams see the failure as their end
		_ = to.Close()
	}
	go relay(a, b)
	relay(b, a)
}
