package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
)

func (l *sshLink) Start(ctx context.Context, command link.Command) (*link.Process, error) {
	channel, err := l.openSession(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{link: l, channel: channel, exited: make(chan struct{}), closed: make(chan struct{})}
	go s.watch()
	select {
	case err = <-await.Go(func() error { return s.exec(command) }):
	case <-ctx.Done():
		err = fmt.Errorf("%w: %w", link.ErrLost, context.Cause(ctx))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	l.wire.inSession.Store(true)
	return &link.Process{
		Stdin: sessionInput{channel}, Stdout: sessionOutput{channel, l}, Stderr: sessionOutput{channel.Stderr(), l}, Control: s,
	}, nil
}

func (l *sshLink) openSession(ctx context.Context) (channel, error) {
	if err := cmp.Or(context.Cause(ctx), l.Err()); err != nil {
		return channel{}, err
	}
	session, err := l.takeSession(ctx)
	// A server with a low MaxSessions counts a closed session until it has tidied up.
	for pause := time.Millisecond; isRefusal(err) && pause < time.Second; pause *= 4 {
		time.Sleep(pause)
		session, err = l.takeSession(ctx)
	}
	switch {
	case isRefusal(err):
		return channel{}, fmt.Errorf("the server refused a session, perhaps by MaxSessions: %s", printable(err.Error()))
	case err != nil && ctx.Err() == nil:
		return channel{}, fmt.Errorf("the connection broke before the command was sent: %w", l.cause())
	}
	return session, err
}

func (l *sshLink) takeSession(ctx context.Context) (channel, error) {
	if spare := l.spare.Swap(nil); spare != nil {
		if session, err := spare.Wait(ctx); err == nil && isOpen(session) {
			return session, nil
		}
	}
	return l.openChannel("session", nil).Wait(ctx)
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	return refused
}

// isOpen reports whether the server has left an unused channel alone.
func isOpen(c channel) bool {
	for {
		select {
		case request, open := <-c.requests:
			if !open {
				return false
			}
			_ = request.Reply(false, nil)
		default:
			return true
		}
	}
}

// cause says why a channel ended early. The link learns that a moment after its channels do.
func (l *sshLink) cause() error {
	if _, isDead := await.Within(time.Second, l.Done()); isDead {
		return l.Err()
	}
	return errors.New("the server closed the session")
}

// session is a command on an SSH host.
type session struct {
	link *sshLink
	channel
	exited   chan struct{}
	status   int // -1 if none came
	closed   chan struct{}
	released sync.Once
}

// exec sends its requests together, and waits for an answer only to the last.
func (s *session) exec(command link.Command) error {
	for _, entry := range s.link.env {
		name, value, _ := strings.Cut(entry, "=")
		s.send("env", ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	if s.link.agentSocket != "" {
		s.send("auth-agent-req@openssh.com", nil)
	}
	if command.TTY {
		s.send("pty-req", terminalRequest())
	}
	accepted, err := s.SendRequest("exec", true, ssh.Marshal(struct{ Line string }{command.Line}))
	if err != nil {
		return fmt.Errorf("%w: %w", link.ErrLost, s.link.cause())
	}
	if !accepted {
		return errors.New("the server refused to run a command")
	}
	return nil
}

// send makes a request that has no answer. If the link is broken, whatever comes next says so.
func (s *session) send(name string, payload []byte) {
	_, _ = s.SendRequest(name, false, payload)
}

// terminalRequest asks for a terminal that passes all bytes unchanged.
func terminalRequest() []byte {
	var modes []byte
	for _, mode := range []byte{
		ssh.ECHO, ssh.ECHONL, ssh.ICANON, ssh.ISIG, ssh.IEXTEN, ssh.OPOST,
		ssh.ICRNL, ssh.INLCR, ssh.IGNCR, ssh.ISTRIP, ssh.IXON, ssh.IXOFF,
	} {
		modes = append(modes, mode, 0, 0, 0, 0)
	}
	return ssh.Marshal(struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        []byte
	}{Term: "dumb", Modes: append(modes, 0)})
}

func (s *session) watch() {
	defer close(s.closed)
	s.status = -1
	for request := range s.requests {
		if status, ok := exitStatus(request); ok && s.status < 0 {
			s.status = status
			close(s.exited)
		}
		_ = request.Reply(false, nil)
	}
	if s.status < 0 {
		close(s.exited)
	}
}

func exitStatus(request *ssh.Request) (int, bool) {
	var exit struct{ Status uint32 }
	var death struct {
		Signal string
		Rest   []byte `ssh:"rest"`
	}
	switch {
	case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil:
		return int(exit.Status & math.MaxInt32), true
	case request.Type == "exit-signal" && ssh.Unmarshal(request.Payload, &death) == nil:
		return link.SignalStatus + int(unix.SignalNum("SIG"+death.Signal)), true
	}
	return 0, false
}

func (s *session) Wait() (int, error) {
	<-s.exited
	if s.status < 0 {
		return 0, fmt.Errorf("%w: %w", link.ErrLost, s.link.cause())
	}
	return s.status, nil
}

func (s *session) Ping() {
	s.link.ping()
}

func (s *session) Kill() {
	writeBriefly(func() { s.send("signal", ssh.Marshal(struct{ Name string }{"KILL"})) })
}

func (s *session) Close() {
	s.released.Do(func() {
		writeBriefly(func() { _ = s.channel.Close() }) // the server may have been first
		go s.openSpare()
	})
}

// openSpare opens the link's next session once the server has freed this one.
func (s *session) openSpare() {
	<-s.closed
	if s.link.Err() != nil || s.link.spare.Load() != nil {
		return
	}
	spare := s.link.openChannel("session", nil)
	if !s.link.spare.CompareAndSwap(nil, spare) {
		spare.Abandon()
	}
}

// writeBriefly waits for a write only briefly, since on a dead link it blocks until keepalives notice.
func writeBriefly(write func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		write()
	}()
	await.Within(time.Second, done)
}

// sessionOutput tells the end of an output from the death of the link, for both of which the library gives io.EOF.
type sessionOutput struct {
	stream io.Reader
	link   *sshLink
}

func (out sessionOutput) Read(p []byte) (int, error) {
	n, err := out.stream.Read(p)
	if errors.Is(err, io.EOF) && !out.link.isIntact() {
		err = fmt.Errorf("%w: %w", link.ErrLost, out.link.Err())
	}
	return n, err
}

// sessionInput closes only our direction of a channel.
type sessionInput struct{ channel ssh.Channel }

func (in sessionInput) Write(p []byte) (int, error) { return in.channel.Write(p) }

func (in sessionInput) Close() error {
	if err := in.channel.CloseWrite(); !errors.Is(err, io.EOF) { // a command may end before its input does
		return err
	}
	return nil
}
