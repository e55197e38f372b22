package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/await"
)

// Server is a real sshd on loopback, set up for one test. It lets the calling user in.
type Server struct {
	Dir  string // holds its keys, host_TYPE and client, and the home of its logins
	Addr string
	Port int
	User string

	t    testing.TB
	wrap []string // the command that starts sshd
}

// NewServer makes a server's directory, with an Ed25519 host key and an authorized client key.
func NewServer(t testing.TB) *Server {
	t.Helper()
	account, err := user.Current()
	check(t, err)
	s := &Server{t: t, Dir: TempDir(t), User: account.Username, wrap: []string{Need(t, "sshd")}}
	s.Keygen("host_ed25519")
	s.Authorize(s.Keygen("client"))
	return s
}

// Path returns the place of a file in the server's directory.
func (s *Server) Path(name string) string {
	return filepath.Join(s.Dir, name)
}

// Read returns a file of the server's directory, or "" if it is missing.
func (s *Server) Read(name string) string {
	data, _ := os.ReadFile(s.Path(name))
	return string(data)
}

// Write makes a private file in the server's directory, and returns its path.
func (s *Server) Write(name, text string) string {
	s.t.Helper()
	check(s.t, os.MkdirAll(filepath.Dir(s.Path(name)), 0o700))
	check(s.t, os.WriteFile(s.Path(name), []byte(text), 0o600))
	return s.Path(name)
}

// Run runs a program in the server's directory, and returns its stdout.
func (s *Server) Run(program string, args ...string) string {
	s.t.Helper()
	cmd := exec.Command(Need(s.t, program), args...)
	cmd.Dir, cmd.Env = s.Dir, []string{"HOME=" + s.Dir, "SSH_AUTH_SOCK=" + s.Path("agent")}
	return output(s.t, cmd)
}

// Keygen makes a key, by default Ed25519 without a passphrase, and returns its name.
func (s *Server) Keygen(name string, flags ...string) string {
	s.t.Helper()
	s.Run("ssh-keygen", slices.Concat([]string{"-q", "-t", "ed25519", "-N", "", "-f", name}, flags)...)
	return name
}

// Authorize lets a key in.
func (s *Server) Authorize(name string) {
	s.Write("authorized_keys", s.Read("authorized_keys")+s.Read(name+".pub"))
}

// Password is the one that AllowPasswords gives to the user.
const Password = "correct horse"

// AllowPasswords gives the server an /etc/shadow and a PAM configuration of its own, in a private
// mount namespace. Only root can do that, so it skips the test for others.
func (s *Server) AllowPasswords() {
	s.t.Helper()
	if os.Getuid() != 0 || exec.Command("unshare", "-m", "true").Run() != nil {
		s.t.Skip("a password for real sshd needs a private mount namespace")
	}
	hash := strings.TrimSpace(s.Run("openssl", "passwd", "-6", Password))
	s.Write("shadow", s.User+":"+hash+":19000::::::\n")
	s.Write("pam.d/sshd", "auth required pam_unix.so nodelay\naccount required pam_permit.so\nsession required pam_permit.so\n")
	script := `mount --bind shadow /etc/shadow && mount --bind pam.d /etc/pam.d && exec "$@"`
	s.wrap = append([]string{"unshare", "-m", "sh", "-c", script, "sh"}, s.wrap...)
}

// Start runs sshd until the test ends. The given lines of sshd_config beat the defaults.
// The file known_hosts then holds the server's Ed25519 key.
func (s *Server) Start(config ...string) *Server {
	s.t.Helper()
	if os.Getuid() == 0 {
		_ = os.MkdirAll("/run/sshd", 0o755) //nolint:gosec // sshd insists on it, and says so if it is missing
	}
	for range 10 { // someone may take the port before sshd does
		listener, address := listen(s.t)
		s.Addr, s.Port = address.String(), address.Port
		_ = listener.Close()
		s.Write("sshd_config", strings.Join(slices.Concat(config, []string{
			"ListenAddress " + s.Addr, "HostKey " + s.Path("host_ed25519"), "PidFile " + s.Path("sshd.pid"),
			"AuthorizedKeysFile " + s.Path("authorized_keys"), "AllowUsers " + s.User, "PermitRootLogin yes",
			"SetEnv HOME=" + s.Dir, "PermitUserRC no", "StrictModes no", "UsePAM no",
			"PasswordAuthentication no", "KbdInteractiveAuthentication no", "LogLevel VERBOSE", "",
		}), "\n"))
		if s.launch() {
			s.Write("known_hosts", s.Name()+" "+s.Read("host_ed25519.pub"))
			return s
		}
	}
	s.t.Fatalf("sshd did not start: %s", s.Read("sshd.log"))
	return nil
}

// Name returns how known_hosts spells the server.
func (s *Server) Name() string {
	return fmt.Sprintf("[127.0.0.1]:%d", s.Port)
}

// Count says how often a text is in sshd's log.
func (s *Server) Count(text string) int {
	return strings.Count(s.Read("sshd.log"), text)
}

// background starts a command, and ends it with the test. The channel is closed when it has exited.
func (s *Server) background(cmd *exec.Cmd) <-chan struct{} {
	check(s.t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-exited
	})
	return exited
}

func (s *Server) launch() bool {
	cmd := exec.Command(s.wrap[0], slices.Concat(s.wrap[1:], []string{"-D", "-f", s.Path("sshd_config"), "-E", s.Path("sshd.log")})...)
	cmd.Dir = s.Dir
	exited := s.background(cmd)
	for s.Read("sshd.pid") == "" {
		if _, hasExited := await.Within(5*time.Millisecond, exited); hasExited {
			return false
		}
	}
	return true
}

// StartAgent runs an ssh-agent that holds the named keys until the test ends, and returns its socket.
func (s *Server) StartAgent(keys ...string) string {
	s.t.Helper()
	cmd := exec.Command(Need(s.t, "ssh-agent"), "-D", "-a", s.Path("agent"))
	out, err := cmd.StdoutPipe()
	check(s.t, err)
	s.background(cmd)
	if _, err := out.Read(make([]byte, 1)); err != nil { // it speaks once it listens
		s.t.Fatalf("ssh-agent did not start: %v", err)
	}
	s.Run("ssh-add", keys...)
	return s.Path("agent")
}
