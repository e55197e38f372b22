package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/pidfile"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

const (
	pruneEvery  = 10 * time.Second
	acceptPause = 50 * time.Millisecond
)

// Options set up a Server.
type Options struct {
	Socket string
	// PIDFile is held, locked, for as long as the Server lives. A second one, named by adding
	// ".pid" to Socket, always is.
	PIDFile string
	// Demote, if set, is called once PIDFile is made and before anything else, to give up privileges.
	Demote func() error
	// IdleTimeout ends the Server when it has had no client for that long. Zero is never.
	IdleTimeout time.Duration
	Pool        remote.PoolOptions
	Log         *slog.Logger
}

// Server runs jobs for the clients that Dial it.
type Server struct {
	options  Options
	listener *net.UnixListener
	pidFiles []*pidfile.File
	pool     *remote.Pool
	began    time.Time
	umask    int
	build    build

	mu       sync.Mutex
	peers    map[*peer]bool // true for clients, false for those that only query or stop
	jobs     int
	lastUsed time.Time
	draining bool
	drained  chan struct{} // closed when draining and no job is left
}

// Listen takes the socket and the pid files. Clients can connect from then on; the caller must Serve them.
func Listen(options Options) (*Server, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Server{
		options: options, pool: remote.NewPool(options.Pool), began: time.Now(), umask: umask(), build: ownBuild(),
		peers: map[*peer]bool{}, lastUsed: time.Now(), drained: make(chan struct{}),
	}
	s.build.Digest = digestOf(s.build.file)
	err := s.takeSocket()
	if errors.Is(err, pidfile.ErrHeld) {
		err = diag.WithHint(err, "remote-exec --stop ends it")
	}
	if err != nil {
		return nil, errors.Join(err, s.releasePIDFiles())
	}
	return s, nil
}

func (s *Server) takeSocket() (err error) {
	socketLock := s.options.Socket + ".pid"
	if path := s.options.PIDFile; path != "" && path != socketLock {
		if err := s.lock(path); err != nil {
			return err
		}
	}
	if s.options.Demote != nil {
		if err := s.options.Demote(); err != nil {
			return err
		}
	}
	if err := s.lock(socketLock); err != nil {
		return err
	}
	s.listener, err = bind(s.options.Socket)
	return err
}

func (s *Server) lock(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := pidfile.Lock(path)
	if err == nil {
		s.pidFiles = append(s.pidFiles, file)
	}
	return err
}

func (s *Server) releasePIDFiles() (err error) {
	for _, file := range s.pidFiles {
		err = errors.Join(err, file.Release())
	}
	return err
}

// Serve returns when the Server has drained. Cancelling ctx drains it and also ends running jobs.
func (s *Server) Serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.Drain)()
	s.options.Log.Info(fmt.Sprintf("listening at %s as process %d", s.options.Socket, os.Getpid()))
	go s.accept(ctx)
	s.pruneUntilDrained()
	err := errors.Join(os.Remove(s.options.Socket), s.listener.Close(), s.pool.Close(), s.releasePIDFiles())
	s.options.Log.Info("stopped")
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.peers {
		_ = p.conn.SetWriteDeadline(time.Now().Add(time.Second))
		_ = p.send(&message{Kind: kindBye}) // a client that misses it calls the outcomes of its jobs unknown
		_ = p.conn.Close()
	}
	if errors.Is(err, os.ErrNotExist) { // as when the runtime directory went at logout
		return nil
	}
	return err
}

// Drain makes the Server decline new jobs, and end when the running ones have.
func (s *Server) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drainLocked()
}

func (s *Server) drainLocked() {
	if s.draining {
		return
	}
	s.draining = true
	s.options.Log.Info(fmt.Sprintf("draining; %d jobs are running", s.jobs))
	if s.jobs == 0 {
		close(s.drained)
	}
}

func (s *Server) pruneUntilDrained() {
	for {
		select {
		case <-s.drained:
			return
		case <-time.After(min(s.drainIfIdle(), pruneEvery)):
			s.pool.Prune()
		}
	}
}

// drainIfIdle returns how soon it is worth calling again.
func (s *Server) drainIfIdle() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := s.options.IdleTimeout
	if limit == 0 || s.clients() > 0 || s.jobs > 0 {
		return cmp.Or(limit, pruneEvery)
	}
	left := limit - time.Since(s.lastUsed)
	if left <= 0 {
		s.drainLocked()
	}
	return left
}

func (s *Server) clients() (n int) {
	for _, isClient := range s.peers {
		if isClient {
			n++
		}
	}
	return n
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, most likely
			s.options.Log.Debug("cannot accept a client: " + err.Error())
			time.Sleep(acceptPause)
		default:
			go s.serveConn(ctx, newPeer(conn))
		}
	}
}

func (s *Server) serveConn(ctx context.Context, p *peer) {
	defer p.conn.Close()
	first, err := s.admit(p)
	if err != nil {
		s.options.Log.Warn("turned a client away: " + err.Error())
		return
	}
	isClient := first.Kind == kindHello && first.Options != nil
	s.pool.Prune()
	s.join(p, isClient)
	defer s.leave(p)
	if p.send(&message{Kind: kindStatus, Status: s.status(), Build: s.build, Umask: s.umask}) != nil {
		return
	}
	if isClient {
		newSession(s, p, first).serve(ctx)
	} else if first.Kind == kindStop {
		s.Drain()
		_, _ = p.receive() // until Serve hangs up
	}
}

// admit lets in the daemon's own user, and root for the status and to stop it.
func (s *Server) admit(p *peer) (*message, error) {
	uid, err := peerUser(p.conn)
	if err != nil {
		return nil, err
	}
	if uid != os.Geteuid() && uid != 0 {
		return nil, fmt.Errorf("it runs as user %d", uid)
	}
	_ = p.conn.SetReadDeadline(time.Now().Add(greetingLimit))
	first, err := p.receive()
	if err != nil {
		return nil, errors.New("it sent no greeting") // the decoder's words might quote what it did send
	}
	return first, p.conn.SetReadDeadline(time.Time{})
}

func (s *Server) join(p *peer, isClient bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peers[p] = isClient
}

func (s *Server) leave(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.peers[p] {
		s.lastUsed = time.Now()
	}
	delete(s.peers, p)
}

func (s *Server) status() *Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Status{
		PID: os.Getpid(), Version: s.build.Version, Uptime: int(time.Since(s.began).Seconds()),
		Connections: s.pool.Len(), Clients: s.clients(), Jobs: s.jobs,
	}
}

// beginJob reports whether a job may start. If so, endJob must follow.
func (s *Server) beginJob() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		s.jobs++
	}
	return !s.draining
}

func (s *Server) endJob() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs--
	if s.jobs == 0 && s.draining {
		close(s.drained)
	}
}
