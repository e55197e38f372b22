package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// shell runs command lines in a directory and with a home of its own.
type shell struct {
	t    testing.TB
	dir  string
	home string
	env  []string
}

type finished struct {
	stdout, stderr string
	status         int
}

func newShell(t testing.TB) *shell {
	t.Helper()
	home := testenv.TempDir(t)
	return &shell{t: t, dir: testenv.TempDir(t), home: home, env: environment(t, home)}
}

// withAnsible puts ansible-core 2.20 on PATH.
func (s *shell) withAnsible() *shell {
	s.t.Helper()
	s.env[0] += ":" + testenv.Ansible(s.t)
	return s
}

// write makes a file, executable if it starts with #!.
func (s *shell) write(name, text string) {
	s.t.Helper()
	path, mode := filepath.Join(s.dir, name), os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	// A child that another test forks while the file is open would make it "busy" to execute.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shell) command(line string) *exec.Cmd {
	cmd := exec.Command("bash", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.Env = s.dir, s.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // no terminal, wherever the tests run
	return cmd
}

func (s *shell) run(line string) finished {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.command(line)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		s.t.Fatal(err)
	}
	if strings.Contains(stderr.String(), "\ngoroutine ") || strings.Contains(stderr.String(), "DATA RACE") {
		s.t.Fatalf("%s crashed:\n%s", line, &stderr)
	}
	return finished{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// output runs a line that must succeed.
func (s *shell) output(line string) string {
	s.t.Helper()
	done := s.run(line)
	if done.status != 0 {
		s.t.Fatalf("%s: exit %d\n%s%s", line, done.status, done.stdout, done.stderr)
	}
	return done.stdout
}

// records runs a line that must print JSON Lines. Hosts may fail; the programs may not.
func (s *shell) records(line string) []*value.Dict {
	s.t.Helper()
	done := s.run(line)
	if done.status != 0 && done.status != 2 && done.status != 4 {
		s.t.Fatalf("%s: exit %d\n%s", line, done.status, done.stderr)
	}
	var records []*value.Dict
	for text := range strings.Lines(done.stdout) {
		object := &value.Dict{}
		if err := object.UnmarshalJSON([]byte(text)); err != nil {
			s.t.Fatalf("%s printed %q: %v", line, text, err)
		}
		records = append(records, object)
	}
	return records
}
