package ssh

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/local"
)

func localLink(t *testing.T, dir string, env ...string) link.Link {
	l, err := local.NewDriver(append(env, "PATH="+os.Getenv("PATH")), dir).Dial(t.Context(), record.Connection{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

// eachLink holds the local driver and this one to the same behaviour.
func eachLink(t *testing.T, test func(t *testing.T, l link.Link, dir string)) {
	t.Run("local", func(t *testing.T) {
		dir := t.TempDir()
		test(t, localLink(t, dir), dir)
	})
	t.Run("ssh", func(t *testing.T) {
		s := testenv.NewServer(t).Start()
		test(t, newClient(t, s.Dir).dial(to(s)), s.Dir)
	})
}

func readLine(t *testing.T, r io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	if err != nil {
		t.Fatalf("read %q, then: %v", line, err)
	}
	return strings.TrimSuffix(line, "\n")
}

func TestCommands(t *testing.T) {
	big := strings.Repeat("\x00\xff\r\n", 1<<20)
	eachLink(t, func(t *testing.T, l link.Link, _ string) {
		for _, c := range []struct {
			line, input string
			want        result
		}{
			{"echo out; echo err >&2; exit 3", "", result{"out\n", "err\n", 3}},
			{"cat", big, result{stdout: big}},
			{"kill -TERM $$", "", result{status: 143}},
			{"exit 255", "", result{status: 255}},
			{"test -t 0", "", result{status: 1}},
		} {
			if got := run(t, l, link.Command{Line: c.line}, c.input); got != c.want {
				t.Errorf("%s gave %.80v", c.line, got)
			}
		}
	})
}

func TestTerminalPassesEveryByte(t *testing.T) {
	var input []byte
	for c := range 256 {
		input = append(input, byte(c))
	}
	eachLink(t, func(t *testing.T, l link.Link, _ string) {
		if _, isSSH := l.(*sshLink); isSSH && os.Getuid() != 0 {
			t.Skip("on some systems sshd needs root to hand a terminal to the tty group")
		}
		got := run(t, l, link.Command{Line: "test -t 0 && head -c 256 && echo err >/dev/tty", TTY: true}, string(input))
		if want := (result{stdout: string(input) + "err\n"}); got != want {
			t.Errorf("got %q", got.stdout)
		}
	})
}

func TestWaitIgnoresAChildThatKeepsTheOutput(t *testing.T) {
	eachLink(t, func(t *testing.T, l link.Link, _ string) {
		process := start(t, l, link.Command{Line: "sleep 600 & echo $!; exit 7"})
		defer process.Close()
		pid, err := strconv.Atoi(readLine(t, process.Stdout))
		if err != nil {
			t.Fatal(err)
		}
		if status, err := process.Wait(); status != 7 || err != nil {
			t.Errorf("Wait gave %d, %v", status, err)
		}
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Errorf("the child did not live on: %v", err)
		}
	})
}

func TestCloseLetsACommandFinish(t *testing.T) {
	eachLink(t, func(t *testing.T, l link.Link, dir string) {
		process := start(t, l, link.Command{Line: "echo ready; cat; mkdir " + dir + "/finished"})
		defer process.Close()
		readLine(t, process.Stdout)
		if l.Err() != nil {
			t.Errorf("a live link has the error %v", l.Err())
		}
		l.Close()
		<-l.Done()
		eventually(t, "the command finished", func() bool { _, err := os.Stat(dir + "/finished"); return err == nil })
		if _, err := l.Start(t.Context(), link.Command{Line: "true"}); err == nil || errors.Is(err, link.ErrLost) {
			t.Errorf("Start on a closed link gave %v; want an error that says that nothing ran", err)
		}
	})
}

func TestLocalKillEndsTheGroup(t *testing.T) {
	l := localLink(t, t.TempDir())
	process := start(t, l, link.Command{Line: "sleep 600 & echo ready; wait"})
	defer process.Close()
	readLine(t, process.Stdout)
	process.Kill()
	if _, err := io.ReadAll(process.Stdout); err != nil { // it ends only when sleep does
		t.Error(err)
	}
	if status, _ := process.Wait(); status != 137 {
		t.Errorf("status %d", status)
	}
}

func TestLocalDirAndEnvironment(t *testing.T) {
	dir := t.TempDir()
	l := localLink(t, dir, "CALLER=me")
	if got := run(t, l, link.Command{Line: "mkdir sub; echo $CALLER"}, ""); got.stdout != "me\n" {
		t.Errorf("got %+v", got)
	}
	contains(t, run(t, l, link.Command{Line: "pwd", Dir: "sub"}, "").stdout, dir+"/sub\n")
	if _, err := l.Start(t.Context(), link.Command{Line: "true", Dir: "gone"}); err == nil || !strings.Contains(err.Error(), "gone") {
		t.Errorf("a missing directory gave %v", err)
	}
}

func TestLocalLinkThroughAProgram(t *testing.T) {
	l := local.NewDriver(os.Environ(), t.TempDir()).Through("env", "INSIDE=yes", "/bin/sh", "-c")
	defer l.Close()
	if got := run(t, l, link.Command{Line: `echo "$INSIDE"; cat; exit 4`}, "in"); got != (result{"yes\nin", "", 4}) {
		t.Errorf("got %+v", got)
	}
}

func TestFleetInventorySettings(t *testing.T) {
	fleet := testenv.Fleet(t, 2)
	c := newClient(t, t.TempDir())
	for _, name := range fleet.Names {
		byAlias := record.Connection{Host: name, SSHCommonArgs: "-F " + fleet.SSHConfig, Timeout: 60}
		for _, connection := range []record.Connection{fleet.Connection(name), byAlias} {
			if got := run(t, c.dial(connection), link.Command{Line: "echo $FLEET_HOST"}, ""); got.stdout != name+"\n" {
				t.Errorf("%s answered %+v", name, got)
			}
		}
	}
}

func TestOneSessionAtATimeIsEnough(t *testing.T) {
	s := testenv.NewServer(t).Start("MaxSessions 1")
	l := newClient(t, s.Dir).dial(to(s))
	for i := range 20 {
		if got := run(t, l, link.Command{Line: "exit " + strconv.Itoa(i)}, ""); got.status != i {
			t.Fatalf("command %d gave %+v", i, got)
		}
	}
	defer start(t, l, link.Command{Line: "cat"}).Close()
	if _, err := l.Start(t.Context(), link.Command{Line: "true"}); err == nil || errors.Is(err, link.ErrLost) {
		t.Errorf("a second session gave %v", err)
	}
}

func TestSendEnvAndSetEnv(t *testing.T) {
	s := testenv.NewServer(t).Start("AcceptEnv APP_*")
	l := newClient(t, s.Dir, "APP_A=a", "APP_B=b").dial(to(s, "-o SendEnv=APP_A", `-o 'SetEnv APP_C="c c"'`))
	if got := run(t, l, link.Command{Line: `echo "$APP_A,$APP_B,$APP_C"`}, ""); got.stdout != "a,,c c\n" {
		t.Errorf("got %+v", got)
	}
}
