package plugin

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

//go:embed fleetpipe_plugins/*.py
var pythonFiles embed.FS

//go:embed fleetpipe_plugins/__main__.py
var startScript []byte

const (
	// serverTimeout bounds the import of Ansible, and each thing that the server is asked after it.
	serverTimeout = time.Minute
	// exitGrace is how long the server has to end its workers and exit.
	exitGrace = 5 * time.Second
	// outputGrace is how long a daemon that a plugin started may hold the server's output open.
	outputGrace = 100 * time.Millisecond
)

// server is the Python process that forks workers.
type server struct {
	bridge  *Bridge
	process *os.Process
	exited  chan struct{}
	sockets *net.UnixConn // carries each new worker's socket
	// loaded has what Preload has imported, by module and name.
	loaded once.Map[[2]string, any]

	mu      sync.Mutex
	control *link
	pids    map[int]bool // of the workers that have not been ended
}

func startServer(b *Bridge) (*server, error) {
	s := &server{bridge: b, exited: make(chan struct{}), pids: map[int]bool{}}
	output := &output{log: b.Log}
	python := cmp.Or(b.Content.Python, "python3")
	err := s.launch(python, output)
	if err == nil {
		if err = s.sendSources(); err != nil {
			s.close()
			err = cmp.Or(output.last, err)
		}
	}
	if err != nil {
		return nil, diag.WithHint(fmt.Errorf("%w: %s could not load ansible-core: %w", ErrUnavailable, python, err),
			"check that `ansible --version` works")
	}
	b.Log.Info("started Python for plugins", "python", python, "ansible", b.Content.Version)
	return s, nil
}

func (s *server) launch(python string, output *output) error {
	control, theirControl, err := system.SocketPair()
	if err != nil {
		return err
	}
	defer theirControl.Close()
	sockets, theirSockets, err := system.SocketPair()
	if err != nil {
		return errors.Join(err, control.Close())
	}
	defer theirSockets.Close()

	cmd := exec.Command(python, "-u", "-", s.bridge.Content.Root)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(startScript), output, output, outputGrace
	cmd.ExtraFiles = []*os.File{theirControl, theirSockets}
	// Away from the terminal's signals: after a first Ctrl-C, running tasks still need their plugins.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Env = environment(s.bridge.Config)
	if err := cmd.Start(); err != nil {
		return errors.Join(err, control.Close(), sockets.Close())
	}
	s.process, s.sockets, s.control = cmd.Process, sockets, newLink(s.bridge, control)
	go func() {
		_ = cmd.Wait() // a failure shows on the sockets
		close(s.exited)
	}()
	return nil
}

// sendSources gives the start script the rest of the package, and waits until Ansible is imported.
func (s *server) sendSources() error {
	sources := &value.Dict{}
	paths, _ := fs.Glob(pythonFiles, "*/*.py") // embedded files are always readable
	for _, path := range paths {
		source, _ := pythonFiles.ReadFile(path)
		sources.Set(path, string(source))
	}
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	_, err := s.control.exchange(ctx, &Call{}, sources)
	return err
}

func (s *server) fork(modules []string) (*Worker, error) {
	ours, theirs, err := system.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	var answer any
	if _, _, err = s.sockets.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(theirs.Fd())), nil); err == nil {
		answer, err = s.ask("server.fork", value.DictOf("modules", value.ListOf(modules)))
	}
	pid, forked := answer.(int)
	if !forked {
		return nil, errors.Join(fmt.Errorf("starting a process for a plugin: %w", err), ours.Close())
	}
	s.pids[pid] = true
	w := &Worker{link: newLink(s.bridge, ours), end: sync.OnceValue(func() string {
		defer ours.Close()
		return s.end(pid)
	})}
	w.link.dirs = s.control.dirs
	return w, nil
}

// ask needs the lock.
func (s *server) ask(name string, args *value.Dict) (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	answer, err := s.control.do(ctx, &Call{Name: name, Args: args})
	if s.control.broken != nil {
		_ = s.process.Kill() // it has most likely exited
	}
	return answer, err
}

// end kills a worker and what it started. It returns how the worker ended, as the end of a sentence.
func (s *server) end(pid int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.pids[pid] {
		return "was ended with the run"
	}
	delete(s.pids, pid)
	answer, _ := s.ask("server.end", value.DictOf("pid", pid))
	switch status, known := answer.(int); {
	case !known:
		_ = syscall.Kill(-pid, syscall.SIGKILL) // it may be gone already
		return "ended"
	case status < 0:
		return fmt.Sprintf("died of signal %d (%s)", -status, syscall.Signal(-status))
	default:
		return fmt.Sprintf("exited with status %d", status)
	}
}

// isGone reports whether the server has died, or no longer answers.
func (s *server) isGone() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.control.broken != nil || s.process.Signal(syscall.Signal(0)) != nil
}

// close makes the server end its workers, or does that itself if the server cannot.
func (s *server) close() {
	orphaned := s.isGone()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.control.close(errClosed)
	_ = s.sockets.Close()
	if _, exited := await.Within(exitGrace, s.exited); !exited {
		orphaned = true
		_ = s.process.Kill()
		<-s.exited
	}
	for pid := range s.pids {
		if orphaned {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		}
	}
	clear(s.pids)
}

// output takes what the server, its workers and their children print, which must never reach the records.
type output struct {
	log *slog.Logger
	// last is the latest line, which is the gist of a traceback. Read it only after the server has exited.
	last error
}

func (o *output) Write(printed []byte) (int, error) {
	for line := range strings.Lines(string(printed)) {
		if line = strings.TrimSpace(line); line != "" {
			o.last = errors.New(line)
			o.log.Info("a plugin printed", "text", line)
		}
	}
	return len(printed), nil
}
